static const char help[] =
    "Scatters plane waves of -wavenumber k from a sound-soft circle, for -directions angles of incidence. A\n"
    "combined-field integral equation on -n points gives a dense complex matrix, and KSPMatSolve() does all the "
    "solves.\n"
    "It needs a complex PETSc, an even n of about 6 k or more, and options to choose the plugin:\n"
    "  example_scattering $(petscmxp-config --options) -pc_type mxplu -n 2000 -wavenumber 200\n";

/* The scattered wave is (D - i k S) phi, with the double and the single layer D and S of a density phi. It cancels the
   incident wave u on the boundary if (1 + 2 D - 2 i k S) phi = -2 u. Kress's quadrature integrates the kernels'
   logarithms exactly, so the error falls exponentially with n on any smooth curve. */

#include <math.h>
#include <petscksp.h>

typedef struct {
  PetscReal x, y;
  PetscReal normal_x, normal_y; /* outward, and as long as the tangent */
  PetscReal speed, curvature;
} Node;

typedef struct {
  PetscInt n, directions;
  PetscReal k;
  Node* nodes;
  PetscReal* log_weights; /* by the distance of two nodes' indices */
} Problem;

/* The boundary, counterclockwise for t from 0 to 2 pi. Only this and series() know that it is the unit circle. */
static Node boundary(PetscReal t) {
  const PetscReal x = cos(t), dx = -sin(t), ddx = -cos(t);
  const PetscReal y = sin(t), dy = cos(t), ddy = -sin(t);
  const PetscReal speed = hypot(dx, dy);
  return (Node){x, y, dy, -dx, speed, (dx * ddy - dy * ddx) / (speed * speed * speed)};
}

/* The weight of f(t) in the integral of ln(4 sin^2(t / 2)) f(t), at node j of n. */
static PetscReal log_weight(PetscInt j, PetscInt n) {
  PetscReal sum = (j % 2 ? -1.0 : 1.0) / n;
  for (PetscInt m = 1; m < n / 2; ++m) sum += cos(2 * PETSC_PI * m * j / n) / m;
  return -4 * PETSC_PI * sum / n;
}

static PetscScalar combined_field(const Problem* p, PetscInt i, PetscInt j) {
  const Node a = p->nodes[i], b = p->nodes[j];
  const PetscReal k = p->k, step = 2 * PETSC_PI / p->n, euler = 0.57721566490153286;
  if (i == j) {
    const PetscReal logarithms = p->log_weights[0] + 2 * step * (euler + log(k * b.speed / 2));
    return 1 + b.speed * (step * (k / 2 - b.curvature / (2 * PETSC_PI)) + PETSC_i * k * logarithms / (2 * PETSC_PI));
  }
  const PetscReal r = hypot(a.x - b.x, a.y - b.y);
  const PetscReal along_normal = (b.normal_x * (a.x - b.x) + b.normal_y * (a.y - b.y)) / r;
  /* The kernel is regular + i singular, and its singularity is (i / pi) regular ln(4 sin^2(t / 2)). */
  const PetscScalar regular = k / 2 * (b.speed * j0(k * r) + PETSC_i * along_normal * j1(k * r));
  const PetscScalar singular = k / 2 * (b.speed * y0(k * r) + PETSC_i * along_normal * y1(k * r));
  const PetscReal correction = p->log_weights[PetscAbsInt(i - j)] - step * log(4 * PetscSqr(sin(step * (i - j) / 2)));
  return step * (regular + PETSC_i * singular) + PETSC_i / PETSC_PI * regular * correction;
}

static PetscReal angle(const Problem* p, PetscInt direction) { return 2 * PETSC_PI * direction / p->directions; }

static PetscScalar plane_wave(const Problem* p, PetscInt i, PetscInt direction) {
  const PetscReal a = angle(p, direction);
  return PetscExpScalar(PETSC_i * p->k * (cos(a) * p->nodes[i].x + sin(a) * p->nodes[i].y));
}

/* What the density at a node adds to the far field in a direction. */
static PetscScalar radiation(const Problem* p, PetscInt i, PetscInt direction) {
  const Node b = p->nodes[i];
  const PetscReal a = angle(p, direction), layers = p->k * (cos(a) * b.normal_x + sin(a) * b.normal_y + b.speed);
  return 2 * PETSC_PI / p->n * layers / (plane_wave(p, i, direction) * PetscSqrtScalar(8 * PETSC_PI * PETSC_i * p->k));
}

/* The exact far field of the unit circle. */
static PetscScalar series(const Problem* p, PetscInt observed, PetscInt incident) {
  PetscScalar sum = 0;
  for (int m = 0; m < p->k + 8 * cbrt(p->k) + 10; ++m) {
    const PetscScalar mode = jn(m, p->k) / (jn(m, p->k) + PETSC_i * yn(m, p->k));
    sum += (m > 0 ? 2 : 1) * mode * cos(m * angle(p, observed - incident));
  }
  return -sum * PetscSqrtScalar(2 / (PETSC_PI * PETSC_i * p->k));
}

static PetscErrorCode create_matrix(const Problem* p, PetscInt rows, PetscInt columns,
                                    PetscScalar (*entry)(const Problem*, PetscInt, PetscInt), Mat* a) {
  PetscInt first, last, lda;
  PetscScalar* entries;

  PetscFunctionBeginUser;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, columns, NULL, a));
  PetscCall(MatGetOwnershipRange(*a, &first, &last));
  PetscCall(MatDenseGetLDA(*a, &lda));
  PetscCall(MatDenseGetArrayWrite(*a, &entries));
  for (PetscInt j = 0; j < columns; ++j) {
    for (PetscInt i = first; i < last; ++i) entries[i - first + (size_t)lda * j] = entry(p, i, j);
  }
  PetscCall(MatDenseRestoreArrayWrite(*a, &entries));
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* Relative, over all pairs of an incident and an observed direction. */
static PetscErrorCode far_field_error(const Problem* p, Mat densities, PetscReal* error) {
  Mat weights, far_field, exact;
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(create_matrix(p, p->n, p->directions, radiation, &weights));
  PetscCall(create_matrix(p, p->directions, p->directions, series, &exact));
  PetscCall(MatTransposeMatMult(weights, densities, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &far_field));
  PetscCall(MatAXPY(far_field, -1, exact, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(far_field, NORM_FROBENIUS, error));
  PetscCall(MatNorm(exact, NORM_FROBENIUS, &size));
  *error /= size;
  PetscCall(MatDestroy(&weights));
  PetscCall(MatDestroy(&far_field));
  PetscCall(MatDestroy(&exact));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  Problem p = {.n = 600, .directions = 64, .k = 50};
  Mat a, incident, densities;
  KSP ksp;
  PC pc;
  PetscReal error;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &p.n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-directions", &p.directions, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-wavenumber", &p.k, NULL));
  PetscCheck(p.n > 0 && p.n % 2 == 0 && p.directions > 0 && p.k > 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-n must be even, and -n, -directions and -wavenumber positive");
  PetscCall(PetscMalloc2(p.n, &p.nodes, p.n, &p.log_weights));
  for (PetscInt i = 0; i < p.n; ++i) {
    p.nodes[i] = boundary(2 * PETSC_PI * i / p.n);
    p.log_weights[i] = log_weight(i, p.n);
  }
  PetscCall(create_matrix(&p, p.n, p.n, combined_field, &a));
  PetscCall(create_matrix(&p, p.n, p.directions, plane_wave, &incident));
  PetscCall(MatScale(incident, -2));
  PetscCall(MatDuplicate(incident, MAT_DO_NOT_COPY_VALUES, &densities));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCLU));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPMatSolve(ksp, incident, densities));

  PetscCall(far_field_error(&p, densities, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "error of the far field: %.2e\n", error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&a));
  PetscCall(MatDestroy(&incident));
  PetscCall(MatDestroy(&densities));
  PetscCall(PetscFree2(p.nodes, p.log_weights));
  return PetscFinalize();
}
