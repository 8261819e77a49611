static const char help[] =
    "Gaussian-process regression on -n points. The prediction at each of -targets places needs one solve with the\n"
    "covariance matrix, and KSPMatSolve() does them all. This program links the plugin and selects it in code;\n"
    "-ksp_type preonly -pc_type lu gives native PETSc's answer.\n";

#include <petscmxp.h>

static const PetscReal noise_variance = 1e-2;

typedef struct {
  PetscReal x, y;
} Point;

/* An evenly spread sequence in the unit square. */
static Point point(PetscInt i) { return (Point){fmod(0.5 + 0.7548776662 * i, 1), fmod(0.5 + 0.5698402910 * i, 1)}; }

static PetscReal field(Point p) { return sin(6 * p.x) * cos(4 * p.y); }

/* Matern, of order 3/2. */
static PetscReal covariance(Point p, Point q) {
  const PetscReal r = sqrt(3) * hypot(p.x - q.x, p.y - q.y) / 0.3;
  return (1 + r) * exp(-r);
}

/* The covariances of the first `rows` points with the `columns` points from `first` on. */
static PetscErrorCode create_covariances(PetscInt rows, PetscInt first, PetscInt columns, Mat* k) {
  PetscScalar* entries;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, rows, columns, NULL, k));
  PetscCall(MatDenseGetArrayWrite(*k, &entries));
  for (PetscInt j = 0; j < columns; ++j) {
    for (PetscInt i = 0; i < rows; ++i) entries[i + (size_t)rows * j] = covariance(point(i), point(first + j));
  }
  PetscCall(MatDenseRestoreArrayWrite(*k, &entries));
  PetscCall(MatAssemblyBegin(*k, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*k, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  PetscInt n = 1000, targets = 64;
  Mat k, cross, weights;
  KSP ksp;
  PC pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscMxpInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-targets", &targets, NULL));
  PetscCall(create_covariances(n, 0, n, &k));
  PetscCall(MatShift(k, noise_variance));
  PetscCall(create_covariances(n, n, targets, &cross));
  PetscCall(MatDuplicate(cross, MAT_DO_NOT_COPY_VALUES, &weights));

  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, k, k));
  PetscCall(KSPSetType(ksp, KSPMXPIR));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMXPLU));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPMatSolve(ksp, cross, weights));

  const PetscScalar *w, *c;
  PetscReal squared_error = 0, variance = 0;
  PetscCall(MatDenseGetArrayRead(weights, &w));
  PetscCall(MatDenseGetArrayRead(cross, &c));
  for (PetscInt j = 0; j < targets; ++j) {
    PetscReal prediction = 0, explained = 0;
    for (PetscInt i = 0; i < n; ++i) {
      prediction += PetscRealPart(w[i + (size_t)n * j]) * field(point(i));
      explained += PetscRealPart(w[i + (size_t)n * j] * c[i + (size_t)n * j]);
    }
    squared_error += PetscSqr(prediction - field(point(n + j))) / targets;
    variance += (1 - explained) / targets;
  }
  PetscCall(MatDenseRestoreArrayRead(weights, &w));
  PetscCall(MatDenseRestoreArrayRead(cross, &c));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "prediction error: %.12f\n", sqrt(squared_error)));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "posterior variance: %.12f\n", variance));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&k));
  PetscCall(MatDestroy(&cross));
  PetscCall(MatDestroy(&weights));
  return PetscFinalize();
}
