#include "petsc/callbacks/distributed_factor.hpp"

#include <algorithm>
#include <cmath>

#include "petsc/access/csr_access.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/placement.hpp"
#include "petsc/runtime/queries.hpp"
#include "solvers/refinement/iterative_refinement.hpp"

namespace mxp::petsc {
namespace {

using dense::Failure;

struct Package {
  const char* name = "";
  bool has_fp32 = false;
};

#if defined(PETSC_HAVE_MUMPS_MIXED_PRECISION)
constexpr Package package{MATSOLVERMUMPS, true};
#elif defined(PETSC_HAVE_SUPERLU_DIST_SINGLE)
constexpr Package package{MATSOLVERSUPERLU_DIST, true};
#elif defined(PETSC_HAVE_MUMPS)
constexpr Package package{MATSOLVERMUMPS};
#elif defined(PETSC_HAVE_SUPERLU_DIST)
constexpr Package package{MATSOLVERSUPERLU_DIST};
#else
constexpr Package package;
#endif

/// |A|, for an MPIAIJ matrix.
Owned<Mat> magnitudes_of(Mat matrix) {
  Owned<Mat> copy;
  std::array<Mat, 2> blocks{};
  call(MatDuplicate(matrix, MAT_COPY_VALUES, copy.out()));
  call(MatMPIAIJGetSeqAIJ(copy, &blocks[0], &blocks[1], nullptr));
  for (Mat block : blocks) {
    MatInfo info{};
    PetscScalar* values = nullptr;
    call(MatGetInfo(block, MAT_LOCAL, &info));
    call(MatSeqAIJGetArray(block, &values));
    std::transform(values, values + static_cast<Size>(info.nz_used), values,
                   [](PetscScalar a) { return PetscAbsScalar(a); });
    call(MatSeqAIJRestoreArray(block, &values));
  }
  return copy;
}

class MatWithMagnitudes final : public Operator {
 public:
  MatWithMagnitudes(const VectorSpace& space, VecRelay& relay, Mat matrix, Mat magnitudes, bool transposed)
      : space_(space), a_(space, relay, matrix, transposed), magnitudes_(space, relay, magnitudes, transposed) {}

  void apply(const Scalar* x, Scalar* y) override { a_.apply(x, y); }
  std::optional<Range> row_sums() override { return find_row_sums(space_, *this); }
  void magnitudes(const Scalar* x, Scalar* y) override {
    space_.kernels().map(space_.size, 1, Function::magnitude, x, space_.provide(work_, "magnitudes"));
    magnitudes_.apply(work_.data(), y);
  }

 private:
  VectorSpace space_;
  CallbackOperator a_, magnitudes_;
  Buffer<Scalar> work_;
};

}  // namespace

class DistributedFactor::Inverse final : public Preconditioner {
 public:
  Inverse(DistributedFactor& factor, VecRelay& relay, bool transposed)
      : factor_(factor), relay_(relay), transposed_(transposed) {}

  void apply(const Scalar* r, Scalar* z) override {
    CallbackPreconditioner(relay_, factor_.pc_, transposed_).apply(r, z);
    ++factor_.steps_;
  }
  bool escalate() override { return factor_.escalate(); }

 private:
  DistributedFactor& factor_;
  VecRelay& relay_;
  bool transposed_;
};

bool DistributedFactor::is_available() { return *package.name != '\0'; }

DistributedFactor::DistributedFactor(dense::Method method, std::optional<Format> format)
    : method_(method),
      format_(package.has_fp32 && format != Format::fp64 ? Format::fp32 : Format::fp64),
      is_forced_(format) {}

Failure DistributedFactor::factor(Mat matrix) {
  pc_.reset();
  call(MatConvert(to_aij(matrix, false), MATMPIAIJ, MAT_INITIAL_MATRIX, matrix_.out()));
  call(MatPropagateSymmetryOptions(matrix, matrix_));
  magnitudes_ = magnitudes_of(matrix_);
  const Failure failure = factor_copy();
  return failure != Failure::none && escalate() ? Failure::none : failure;
}

Failure DistributedFactor::factor_copy() {
  // Only an option sets the precision, and it must not reach the application's own factorizations.
  constexpr const char* precision = "-mxp_distributed_pc_precision";
  call(PCCreate(comm_of<Mat>(matrix_), pc_.out()));
  call(PCSetOptionsPrefix(pc_, "mxp_distributed_"));
  call(PCSetType(pc_, method_ == dense::Method::lu || has_complex_scalars ? PCLU : PCCHOLESKY));  // MUMPS has no LL^H
  call(PCFactorSetMatSolverType(pc_, package.name));
  call(PCSetOperators(pc_, matrix_, matrix_));
  if (format_ == Format::fp32) call(PetscOptionsSetValue(nullptr, precision, "single"));
  const PetscErrorCode status = PCSetUp(pc_);
  call(PetscOptionsClearValue(nullptr, precision));
  call(status);

  PCFailedReason reason = PC_NOERROR;
  call(PCGetFailedReason(pc_, &reason));
  MpiCommunicator ranks(comm_of<Mat>(matrix_));
  if (ranks.any(reason == PC_FACTOR_OUTMEMORY))
    throw Error(Error::Kind::out_of_memory, "The sparse factors fit neither one rank nor, with ", package.name,
                ", all");
  return ranks.any(reason != PC_NOERROR) ? Failure::singular : Failure::none;
}

bool DistributedFactor::escalate() {
  if (is_forced_ || std::exchange(format_, Format::fp64) == Format::fp64) return false;
  return factor_copy() == Failure::none;
}

Failure DistributedFactor::solve(Vec b, Vec x, bool transposed) {
  MpiCommunicator ranks(comm_of<Mat>(matrix_));
  const VectorSpace space{host_backend(), ranks, local_rows_of(b)};
  VecRelay relay(space.backend);
  relay.follow(static_cast<Mat>(matrix_));
  MatWithMagnitudes a(space, relay, matrix_, magnitudes_, transposed);
  Inverse inverse(*this, relay, transposed);
  const VectorAccess rhs(space.backend, b, VectorAccess::Mode::read);
  if (!std::isfinite(space.norms(rhs.data()).infinity)) return Failure::not_finite;
  VectorAccess solution(space.backend, x, VectorAccess::Mode::write);
  steps_ = 0;
  const bool has_solved = is_solved(refine(space, a, inverse, rhs.data(), solution.data()).outcome);
  solution.close();
  return has_solved ? Failure::none : format_ == Format::fp64 ? Failure::singular : Failure::stalled;
}

Failure DistributedFactor::solve(Mat b, Mat x, bool transposed) {
  PetscInt columns = 0;
  Owned<Vec> rhs;  // b may be x
  call(MatGetSize(b, nullptr, &columns));
  call(MatCreateVecs(b, nullptr, rhs.out()));
  Failure failure = Failure::none;
  for (PetscInt k = 0; k < columns && failure == Failure::none; ++k) {
    Vec solution = nullptr;
    call(MatGetColumnVector(b, rhs, k));
    call(MatDenseGetColumnVecWrite(x, k, &solution));
    failure = solve(static_cast<Vec>(rhs), solution, transposed);
    call(MatDenseRestoreColumnVecWrite(x, k, &solution));
  }
  return failure;
}

Report DistributedFactor::describe() const {
  Report report;
  report.fall_back("factored by ", package.name, " on all ranks, since the factors do not fit one");
  report.say("format: ", name_of(format_));
  report.set("backend", name_of(DeviceKind::cpu));
  report.set("package", package.name);
  report.set("format", name_of(format_));
  if (steps_ > 0) report.set("refinement.steps", steps_);
  return report;
}

}  // namespace mxp::petsc
