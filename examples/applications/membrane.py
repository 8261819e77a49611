"""Solves for a loaded membrane with petsc4py; one import brings the plugin in.

    PYTHONPATH=$(petscmxp-config --pythonpath) python3 membrane.py -ksp_view
"""

import sys

import petsc4py

petsc4py.init(sys.argv)

import petscmxp
from petsc4py import PETSc


def laplacian(side: int) -> PETSc.Mat:
    """The five-point stencil on a square grid whose edge is fixed."""
    matrix = PETSc.Mat().createAIJ(side * side, nnz=(5, 4))
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, side)
        matrix[row, row] = 4
        for i, j in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
            if 0 <= i < side and 0 <= j < side:
                matrix[row, i + side * j] = -1
    matrix.assemble()
    return matrix


def main() -> None:
    side = PETSc.Options().getInt("side", 63)
    matrix = laplacian(side)
    deflection, load = matrix.createVecs()
    load.set(1 / (side + 1) ** 2)

    ksp = PETSc.KSP().create()
    ksp.setOperators(matrix)
    ksp.setType("mxpcg")
    ksp.getPC().setType("jacobi")
    ksp.setTolerances(rtol=1e-11)
    ksp.setFromOptions()
    ksp.solve(load, deflection)

    PETSc.Sys.Print(f"largest deflection: {deflection.max()[1]:.12f}")
    PETSc.Sys.Print(f"relative residual: {(load - matrix * deflection).norm() / load.norm():.2e}")


if __name__ == "__main__":
    main()
