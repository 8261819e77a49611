#include "bridge/dense_factor.hpp"

#include <petsc/private/petscimpl.h>

#include <algorithm>
#include <limits>
#include <string_view>

#include "bridge/logging.hpp"
#include "bridge/options.hpp"
#include "bridge/setters.hpp"
#include "bridge/vector_access.hpp"

namespace mxp::bridge {
namespace {

using dense::Failure;

/// A smaller matrix in host memory is factored there sooner than on a GPU.
constexpr Size smallest_uploaded_order = 768;
/// A factor Mat copies a matrix on the device up to this order, and any matrix on the host.
constexpr Size largest_copied_order = 4096;

Size order_of(Mat matrix) {
  PetscInt rows = 0, columns = 0;
  call(MatGetSize(matrix, &rows, &columns));
  if (rows != columns)
    throw Error(Error::Kind::invalid, "A factorization needs a square matrix, not ", rows, " x ", columns);
  return rows;
}

PetscObjectState state_of(Mat matrix) {
  PetscObjectState state = 0;
  call(PetscObjectStateGet(object(matrix), &state));
  return state;
}

bool is_declared_definite(Mat matrix) {
  PetscBool is_known = PETSC_FALSE, is_definite = PETSC_FALSE;
  call(MatIsSPDKnown(matrix, &is_known, &is_definite));
  return is_known && is_definite;
}

Buffer<double> copy_entries(Backend& backend, Mat matrix) {
  Owned<Mat> converted;
  if (!is_dense(matrix)) {  // through AIJ, which is the one way that fills in an SBAIJ matrix's other triangle
    Owned<Mat> sparse;
    call(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, sparse.out()));
    call(MatConvert(sparse, MATDENSE, MAT_INITIAL_MATRIX, converted.out()));
  }
  return DenseAccess(backend, converted ? converted : matrix, DenseAccess::Mode::read).take_copy();
}

void flag_failure(Mat block) {
  PetscInt rows = 0, columns = 0, stride = 0;
  double* entries = nullptr;
  call(MatGetSize(block, &rows, &columns));
  call(MatDenseGetLDA(block, &stride));
  call(MatDenseGetArrayWrite(block, &entries));
  for (Size j = 0; j < columns; ++j) std::fill_n(entries + j * stride, rows, std::numeric_limits<double>::infinity());
  call(MatDenseRestoreArrayWrite(block, &entries));
}

}  // namespace

/// Has the matrix's entries at hand for its scope, unless a KSP has already seen to that.
class DenseFactor::Solving {
 public:
  explicit Solving(DenseFactor& factor) : owner_(factor.access_ ? nullptr : &factor) {
    if (owner_) owner_->begin_solve();
  }
  Solving(const Solving&) = delete;
  ~Solving() {
    if (owner_) owner_->end_solve();
  }

 private:
  DenseFactor* owner_;
};

void DenseFactor::read_options(OptionItems items) {
  OptionSection section(items, "petsc-mxp dense factorization");
  section.read("-pc_mxp_format", "The number format of the updates; a forced one never climbs", options_.factor.format);
  section.read("-pc_mxp_scaling", "What shares a scale in the updates", options_.factor.scaling,
               {{"auto", Scaling::automatic}, {"tile", Scaling::tile}, {"vector", Scaling::vector}});
  options_.backend.read(items);
}

void DenseFactor::offer_options_to_setters(PetscObject owner) {
  offer_to_setters(owner, &options_.backend, &options_.factor.format);
}

void DenseFactor::require_supported(Mat matrix) {
  int ranks = 1;
  call_mpi(MPI_Comm_size(comm_of(matrix), &ranks));
  if (ranks > 1) {
    throw Error(Error::Kind::unsupported, "The dense factorizations run on one rank, and this matrix is on ", ranks,
                "; use -pc_type redundant -redundant_pc_type mxplu, or mxpcholesky");
  }
  const Size order = order_of(matrix);
  if (is_dense(matrix)) return;
  MatType type = nullptr;
  call(MatGetType(matrix, &type));
  if (std::string_view(type).find("aij") == std::string_view::npos) {
    throw Error(Error::Kind::unsupported, "The dense factorizations need a dense or AIJ matrix, not ", type);
  }
  if (order > largest_sparse_order) {
    throw Error(Error::Kind::unsupported, "The dense factorizations take a sparse matrix of up to ",
                largest_sparse_order, " rows, and this one has ", order,
                "; convert it with MatConvert(), or use a sparse solver");
  }
}

Failure DenseFactor::set_up(Mat matrix) {
  require_supported(matrix);
  if (order_of(matrix) != order_ || options_ != options_in_force_) reset();
  options_in_force_ = options_;
  matrix_ = Owned<Mat>::share(matrix);
  order_ = order_of(matrix);
  failure_ = Failure::none;
  if (order_ == 0) return failure_;

  const bool is_on_host = !lives_on_device(matrix);
  const char* against_gpu = is_on_host && order_ < smallest_uploaded_order ? "a small matrix in host memory" : nullptr;
  try {
    try {
      return failure_ = factor_on(place(comm_of(matrix), options_.backend, against_gpu));
    } catch (const Error& error) {
      const bool may_move = is_on_host && options_.backend.choice == BackendChoice::automatic && placement_.backend &&
                            placement_.backend->device.is_gpu;
      if (error.kind() != Error::Kind::out_of_memory || !may_move) throw;
      return failure_ = factor_on(place(comm_of(matrix), options_.backend, error.what()));
    }
  } catch (...) {
    reset();
    throw;
  }
}

Failure DenseFactor::factor_on(Placement placement) {
  if (placement.backend != placement_.backend) solver_.reset();
  placement_ = std::move(placement);
  Backend& backend = *placement_.backend;
  access_.reset();
  copy_ = {};
  const bool must_outlast_matrix =
      role_ == Role::factor_matrix && (!backend.device.is_gpu || order_ <= largest_copied_order);
  if (must_outlast_matrix || !is_dense(matrix_) || !DenseAccess::is_in_place(backend, matrix_)) {
    const LoggedEvent event(Event::convert);
    copy_ = copy_entries(backend, matrix_);
  }

  const LoggedEvent event(Event::factor);
  if (!solver_) solver_ = std::make_unique<dense::DirectSolver>(backend, order_, method_, options_.factor);
  Failure failure = solver_->factorization().factor(open_matrix(), is_declared_definite(matrix_));
  if (failure == Failure::none && role_ == Role::factor_matrix) failure = solver_->probe();
  access_.reset();
  state_ = state_of(matrix_);
  const auto n = static_cast<double>(order_);
  log_flops(backend, n * n * n * (method_ == dense::Method::lu ? 2 : 1) / 3);
  return failure;
}

MatrixView<const double> DenseFactor::open_matrix() {
  if (!copy_.empty()) return {copy_.data(), order_, order_, 1, order_};
  return access_.emplace(*placement_.backend, matrix_, DenseAccess::Mode::read).entries();
}

void DenseFactor::begin_solve() {
  if (!solver_ || !copy_.empty()) return;
  const PetscObjectState state = state_of(matrix_);
  solver_->factorization().follow(open_matrix(), state != state_);
  state_ = state;
}

void DenseFactor::end_solve() noexcept {
  access_.reset();
  if (!is_ready() || solver_->factorization().factors()) return;
  failure_ = solver_->factorization().failure();
  on_late_failure_(failure_);
}

Operator* DenseFactor::factored_operator(Mat matrix, bool transposed) {
  const bool is_current = matrix == matrix_ && (copy_.empty() || state_of(matrix) == state_);
  return solver_ && is_current ? &solver_->matrix(transposed) : nullptr;
}

Failure DenseFactor::solve(Vec b, Vec x, bool transposed) {
  Failure failure = failure_;
  if (is_ready()) {
    const LoggedEvent event(Event::iterate);
    const Solving solving(*this);
    VectorAccess rhs(*placement_.backend, b, VectorAccess::Mode::read);
    VectorAccess solution(*placement_.backend, x, VectorAccess::Mode::write);
    failure = solver_->solve(rhs.data(), solution.data(), transposed);
    solution.close();
    rhs.close();
  }
  if (failure != Failure::none) call(bridge::flag_failure(x));
  return failure;
}

Failure DenseFactor::solve(Mat b, Mat x, bool transposed) {
  if (!is_dense(b) || !is_dense(x))
    throw Error(Error::Kind::invalid, "Right-hand sides and solutions must be dense matrices");
  Failure failure = failure_;
  if (is_ready()) {
    const LoggedEvent event(Event::iterate);
    const Solving solving(*this);
    // Refinement needs the right-hand sides to the end, and PETSc lets the solutions take their place.
    const Buffer<double> kept = b == x ? copy_entries(*placement_.backend, b) : Buffer<double>();
    std::optional<DenseAccess> rhs;
    if (b != x) rhs.emplace(*placement_.backend, b, DenseAccess::Mode::read);
    DenseAccess solution(*placement_.backend, x, DenseAccess::Mode::write);
    const MatrixView<double> packed{kept.data(), order_, solution.entries().columns, 1, order_};
    failure = solver_->solve(rhs ? rhs->entries() : packed, solution.entries(), transposed);
    solution.close();
  }
  if (failure != Failure::none) flag_failure(x);
  return failure;
}

void DenseFactor::raise(Failure failure) const {
  if (failure == Failure::none) return;
  const auto zero_pivot = method_ == dense::Method::lu ? PETSC_ERR_MAT_LU_ZRPVT : PETSC_ERR_MAT_CH_ZRPVT;
  call([&]() -> PetscErrorCode {
    SETERRQ(PETSC_COMM_SELF, failure == Failure::stalled ? PETSC_ERR_NOT_CONVERGED : zero_pivot,
            "The dense solver failed: %s", dense::describe(failure));
  }());
}

void DenseFactor::reset() {
  access_.reset();
  solver_.reset();
  copy_ = {};
  matrix_.reset();
  placement_ = {};
  order_ = 0;
  failure_ = Failure::none;
}

std::vector<std::string> DenseFactor::describe() const {
  std::vector<std::string> lines{placement_.describe()};
  if (!solver_) return lines;
  lines.push_back(text("FP64 matrix: ", copy_.empty() ? "used in place" : "copied"));
  const std::vector<std::string> more = solver_->describe();
  lines.insert(lines.end(), more.begin(), more.end());
  return lines;
}

}  // namespace mxp::bridge
