#include "petsc/incomplete/factor.hpp"

#include <petsc/private/matimpl.h>

#include <algorithm>

#include "petsc/access/block_access.hpp"
#include "petsc/access/index_set.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/composed.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

constexpr const char* lent_factor_key = "petscmxp_lent_factor";

static_assert(static_cast<int>(incomplete::Shift::nonzero) == MAT_SHIFT_NONZERO &&
              static_cast<int>(incomplete::Shift::positive_definite) == MAT_SHIFT_POSITIVE_DEFINITE &&
              static_cast<int>(incomplete::Shift::in_blocks) == MAT_SHIFT_INBLOCKS);

bool is_natural(IS order) {
  PetscBool is_identity = PETSC_TRUE;
  if (order) call(ISIdentity(order, &is_identity));
  return is_identity;
}

int block_size_of(Mat matrix) {
  PetscInt size = 1;
  call(MatGetBlockSize(matrix, &size));
  return static_cast<int>(size);
}

}  // namespace

void IncompleteOptions::read(OptionItems items) {
  OptionSection section(items, "petsc-mxp PC options");
  section.read("-pc_mxp_format", "The format in which the factors are stored", format);
  section.read("-pc_mxp_triangular_solve", "How the factors are applied", solve,
               {{"auto", TriangularSolve::automatic},
                {"levels", TriangularSolve::levels},
                {"colors", TriangularSolve::colors},
                {"sweeps", TriangularSolve::sweeps}});
}

bool is_factorable_in_place(Mat block, MatFactorType type) {
  if (has_base_type(block, MATSEQAIJ)) return true;
  const bool has_blocks = has_base_type(block, MATSEQBAIJ) || (type == MAT_FACTOR_ICC && has_type(block, MATSEQSBAIJ));
  return has_blocks && block_size_of(block) <= largest_factor_block;
}

MatFactorError error_of(const incomplete::Failure& failure) {
  if (failure.kind == incomplete::Failure::Kind::missing_diagonal) return MAT_FACTOR_STRUCT_ZEROPIVOT;
  return failure ? MAT_FACTOR_NUMERIC_ZEROPIVOT : MAT_FACTOR_NOERROR;
}

void raise_if_wanted(Mat matrix, const incomplete::Failure& failure) {
  if (!failure || !matrix->erroriffailure) return;
  const bool is_missing = failure.kind == incomplete::Failure::Kind::missing_diagonal;
  call([&]() -> PetscErrorCode {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MAT_LU_ZRPVT, "%s in row %d of an incomplete factorization",
            is_missing ? "Missing diagonal entry" : "Zero pivot", failure.row);
  }());
}

void IncompleteFactor::request_structure(MatFactorType type, IS rows, IS columns, const MatFactorInfo& info) {
  const bool is_reordered = !is_natural(rows) || !is_natural(columns);
  request_.structure = {.fill_levels = static_cast<int>(std::min<PetscReal>(info.levels, 1e9)),
                        .is_symmetric = type == MAT_FACTOR_ICC,
                        .adds_diagonal = info.diagonal_fill != 0,
                        .row_order = is_reordered ? indices_of<std::int32_t>(rows) : std::vector<std::int32_t>(),
                        .column_order = is_reordered ? indices_of<std::int32_t>(columns) : std::vector<std::int32_t>()};
}

void IncompleteFactor::request_values(Mat matrix, const MatFactorInfo& info) {
  matrix_ = Owned<Mat>::share(matrix);
  request_.structure.node_size = block_size_of(matrix);
  request_.structure.is_hermitian =
      has_complex_scalars && request_.structure.is_symmetric && is_declared_hermitian(matrix);
  request_.shift = static_cast<incomplete::Shift>(std::clamp<int>(info.shifttype, MAT_SHIFT_NONE, MAT_SHIFT_INBLOCKS));
  request_.shift_amount = info.shiftamount;
  request_.zero_pivot = info.zeropivot;
  request_.pivots_in_blocks = !is_aij(matrix) && request_.structure.node_size > 1;
  is_complete_ = false;
  ++request_number_;
}

void IncompleteFactor::request_all(Mat matrix, const incomplete::Options& request) {
  matrix_ = Owned<Mat>::share(matrix);
  request_ = request;
  options.format = request.format;
  options.solve = request.structure.solve;
  is_complete_ = false;
  ++request_number_;
}

incomplete::Options IncompleteFactor::request(bool can_escalate) const {
  incomplete::Options request = request_;
  request.format = options.format;
  const bool keeps_ordering = options.solve == TriangularSolve::automatic && !can_escalate;
  request.structure.solve = keeps_ordering ? TriangularSolve::levels : options.solve;
  return request;
}

incomplete::Failure IncompleteFactor::complete(const Placement& placement, bool can_escalate) {
  Backend& backend = *placement.backend;
  if (is_complete_ && &backend == placement_.backend) return failure_;
  const LoggedEvent event(Event::factor);
  const auto read_matrix = [this, &backend](const std::function<void(const BlockCsr&)>& reader) {
    reader(BlockAccess(backend, matrix_).csr());
  };
  is_complete_ = false;
  if (&backend != placement_.backend) factorization_.emplace(backend, read_matrix);
  placement_ = placement;
  read_matrix([&](const BlockCsr& a) { failure_ = factorization_->factor(a, request(can_escalate)); });
  is_complete_ = true;
  return failure_;
}

incomplete::Failure IncompleteFactor::complete() {
  if (!matrix_) throw Error(Error::Kind::invalid, "The matrix has not been factored");
  if (is_complete_) return failure_;
  return complete(place(PETSC_COMM_SELF, options.backend, against_gpu(matrix_, "the KSP works on host vectors")),
                  false);
}

void IncompleteFactor::reset() {
  is_complete_ = false;
  factorization_.reset();
  placement_ = {};
  matrix_.reset();
}

void IncompleteFactor::solve(Vec b, Vec x, bool transposed) {
  if (complete()) return call(flag_failure(x));
  Backend& backend = *placement_.backend;
  if (transposed) factorization_->prepare_transpose();
  VectorAccess from(backend, b, VectorAccess::Mode::read), to(backend, x, VectorAccess::Mode::write);
  factorization_->solve(from.data(), 1, to.data(), transposed);
  log_flops(backend, 2.0 * static_cast<double>(entries()));
  to.close();
  from.close();
}

Report IncompleteFactor::describe() const {
  if (!is_complete_) return {};
  Report report = placement_.describe();
  if (!failure_) {
    report.add(factorization_->describe());
    return report;
  }
  const bool is_missing = failure_.kind == incomplete::Failure::Kind::missing_diagonal;
  report.say(is_missing ? "missing diagonal entry" : "zero pivot", " in row ", failure_.row);
  report.set("failure", is_missing ? "missing_diagonal" : "zero_pivot");
  return report;
}

LentFactor::LentFactor(Mat matrix, std::shared_ptr<IncompleteFactor> factor)
    : matrix_(matrix), factor_(std::move(factor)) {
  compose_pointer(object(matrix_), lent_factor_key, &factor_);
}

LentFactor::~LentFactor() { (void)PetscObjectCompose(object(matrix_), lent_factor_key, nullptr); }

std::shared_ptr<IncompleteFactor> LentFactor::of(Mat matrix) {
  const auto* lent = static_cast<std::shared_ptr<IncompleteFactor>*>(find_composed(object(matrix), lent_factor_key));
  return lent ? *lent : nullptr;
}

}  // namespace mxp::petsc
