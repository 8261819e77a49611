#include "pc/dense_factor.hpp"

#include "api/tuning.hpp"
#include "loader/node.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

using dense::Failure;

/// A smaller matrix in host memory is factored there sooner than on a GPU.
constexpr Size smallest_uploaded_order = 768;
/// A factor Mat copies a matrix on the device up to this order, and any matrix on the host.
constexpr Size largest_copied_order = 4096;

const char* against_upload(Mat matrix) {
  const bool is_small = !lives_on_device(matrix) && rows_of(matrix) < smallest_uploaded_order;
  return is_small ? "a small matrix in host memory" : nullptr;
}

void require_layout_of(Mat matrix, PetscInt local_rows) {
  const PetscInt rows = local_rows_of(matrix);
  if (rows == local_rows) return;
  throw Error(Error::Kind::invalid,
              "A dense solve needs one layout for the matrix's rows and columns, the right-hand side and the solution; "
              "this rank has ",
              rows, " rows of the matrix and ", local_rows, " of another");
}

/// PETSc's Cholesky reads the lower triangle of a dense matrix, and takes one with MAT_SPD for Hermitian.
dense::Symmetry symmetry_of(Mat matrix) {
  const bool is_definite = is_known_true(MatIsSPDKnown, matrix);
  return {Copy::Part::lower_triangle, is_definite, is_definite || is_declared_hermitian(matrix)};
}

}  // namespace

Failure DenseFactor::set_up(Mat matrix, const DirectOptions& options) {
  if (options != options_) reset();
  options_ = options;
  given_ = Owned<Mat>::share(matrix);
  stamp_of_given_ = MatStamp(matrix);
  try {
    PetscInt local_columns = 0;
    call(MatGetLocalSize(matrix, nullptr, &local_columns));
    collectively(comm_of(matrix), [&] { require_layout_of(matrix, local_columns); });
    const auto factor_on_leaders = [&](Mat whole, const Placement& placement) {
      follow(whole);
      failure_ = factor_on(placement);
    };
    if (rows_of(matrix) == 0) gathering_.reset();
    if (rows_of(matrix) > 0 &&
        gathering_.set_up(matrix, options_.backend, gathering_request(matrix), factor_on_leaders)) {
      if (!gathering_.group()->is_leader()) release();
      gathering_.group()->share(failure_);
    } else {
      follow(matrix);
      if (order_ > 0) factor_on_own_ranks();
    }
    return failure_;
  } catch (...) {
    reset();
    throw;
  }
}

Gathering::Request DenseFactor::gathering_request(Mat matrix) const {
  const bool stays = lives_on_device(matrix) && options_.backend.gather == GatherChoice::automatic;
  return {.against_gpu = against_upload(matrix),
          .obstacle = stays ? "the matrix would pass through host memory, and fill the GPU twice" : nullptr,
          .needs_same_order = method_ == dense::Method::cholesky};
}

void DenseFactor::follow(Mat matrix) {
  if (solver_ && (comm_of(matrix) != comm_of<Mat>(matrix_) || row_owners_of(matrix) != solver_->layout().owners()))
    release();
  matrix_ = Owned<Mat>::share(matrix);
  order_ = rows_of(matrix);
  failure_ = Failure::none;
}

void DenseFactor::factor_on_own_ranks() {
  MPI_Comm comm = comm_of<Mat>(matrix_);
  const auto attempt = [&](const char* against_gpu) {
    MpiCommunicator(comm).check_memory_collectively(
        [&] { failure_ = factor_on(place(comm, options_.backend, against_gpu)); });
  };
  try {
    attempt(gathering_.shortage() ? gathering_.shortage() : against_upload(matrix_));
  } catch (const Error& error) {
    const bool may_move = !lives_on_device(matrix_) && options_.backend.choice == BackendChoice::automatic &&
                          placement_.backend && placement_.backend->device.is_gpu;
    if (error.kind() != Error::Kind::out_of_memory || !may_move) throw;
    attempt(error.what());
  }
}

Failure DenseFactor::factor_on(Placement placement) {
  if (placement.backend != placement_.backend) solver_.reset();
  placement_ = std::move(placement);
  Backend& backend = *placement_.backend;
  access_.reset();
  copy_ = {};
  const bool must_outlast_matrix =
      role_ == FactorRole::factor_matrix && (!backend.device.is_gpu || order_ <= largest_copied_order);
  is_copied_ = must_outlast_matrix || !is_dense(matrix_) || !DenseAccess::is_in_place(backend, matrix_);
  const loader::BlasThreadLimit blas_threads;
  if (!solver_) {
    RowLayout layout(backend, make_network(comm_of<Mat>(matrix_)), row_owners_of(matrix_));
    solver_ = std::make_unique<dense::DirectSolver>(std::move(layout), method_, options_.factor);
  }
  const std::optional<Failure> of_upload = factor_during_upload();
  const Failure failure = of_upload ? *of_upload : copy_and_factor();
  access_.reset();
  stamp_ = MatStamp(matrix_);
  const auto n = static_cast<double>(order_);
  log_flops(backend, n * n * n * (method_ == dense::Method::lu ? 2 : 1) / 3 / solver_->layout().communicator().size());
  return failure;
}

/// Empty if it has done nothing.
std::optional<Failure> DenseFactor::factor_during_upload() {
  Backend& backend = *placement_.backend;
  const Size least_order = tuning_of(backend.device.kind).least_order_to_factor_on_arrival;
  if (least_order == 0 || order_ < least_order || solver_->layout().network() || !is_dense(matrix_) ||
      DenseAccess::is_in_place(backend, matrix_))
    return std::nullopt;

  const DenseAccess on_host(backend, matrix_, DenseAccess::Mode::read_in_place);
  dense::ArrivingMatrix arriving(backend, on_host.entries());
  if (!solver_->factorization().starts_on_arrival(arriving)) return std::nullopt;
  const LoggedEvent event(Event::factor);
  copy_ = Buffer<Scalar>(backend.runtime, order_ * order_, "FP64 copy of a dense matrix");
  log_upload(copy_.bytes());
  return probed(solver_->factorization().factor_on_arrival(arriving, {copy_.data(), order_, order_, 1, order_}));
}

Failure DenseFactor::copy_and_factor() {
  if (is_copied_) {
    const LoggedEvent event(Event::convert);
    copy_ = copy_entries(*placement_.backend, matrix_);
  }
  const LoggedEvent event(Event::factor);
  return probed(solver_->factorization().factor(open_matrix(), symmetry_of(matrix_)));
}

Failure DenseFactor::probed(Failure failure) {
  return failure == Failure::none && role_ == FactorRole::factor_matrix ? solver_->probe() : failure;
}

MatrixView<const Scalar> DenseFactor::open_matrix() {
  if (is_copied_) return {copy_.data(), solver_->layout().size(), order_, 1, solver_->layout().size()};
  return access_.emplace(*placement_.backend, matrix_, DenseAccess::Mode::read).entries();
}

void DenseFactor::begin_solve() {
  borrow_matrix();
  try {
    if (solver_) solver_->factorization().move_to_fp64_if_cheaper();
  } catch (...) {
    end_solve();
    throw;
  }
}

void DenseFactor::borrow_matrix() {
  if (solver_ && !is_copied_) {
    const bool has_changed = solver_->layout().communicator().any(MatStamp(matrix_) != stamp_);
    try {
      solver_->factorization().follow(open_matrix(), has_changed);
    } catch (...) {
      access_.reset();
      throw;
    }
    stamp_ = MatStamp(matrix_);
  }
  blas_threads_.emplace();
  is_solving_ = true;
}

void DenseFactor::end_solve() noexcept {
  is_solving_ = false;
  blas_threads_.reset();
  access_.reset();
  if (!is_ready() || solver_->factorization().factors()) return;
  failure_ = solver_->factorization().failure();
  report_late(failure_);
}

dense::FactoredOperator* DenseFactor::factored_operator(Mat matrix, bool transposed) {
  if (!solver_ || matrix != matrix_) return nullptr;
  const bool is_stale = is_copied_ && solver_->layout().communicator().any(MatStamp(matrix_) != stamp_);
  if (is_stale) return nullptr;
  solver_->factorization().expect_steps();
  return &solver_->matrix(transposed);
}

bool DenseFactor::has_one_triangle() const {
  const bool is_declared = is_known_true(MatIsSymmetricKnown, matrix_) || is_declared_hermitian(matrix_);
  return is_declared && solver_->factorization().has_one_triangle();
}

template <class Vectors>
Failure DenseFactor::solve_any(Vectors b, Vectors x, const std::function<Failure()>& refine) {
  Failure failure = failure_;
  if (is_ready()) {
    const LoggedEvent event(Event::iterate);
    Communicator& ranks = solver_->layout().communicator();
    ranks.check_with_next_reduction([&] {
      for (Vectors vectors : {b, x}) require_layout_of(matrix_, local_rows_of(vectors));
    });
    std::optional<Solving> solving;
    ranks.check_memory_collectively([&] {
      solving.emplace(*this);
      solver_->factorization().move_to_fp64_if_cheaper();
      failure = refine();
    });
  }
  return failure;
}

bool DenseFactor::solves_with(Mat matrix, bool transposed) {
  if (!gathering_.is_active()) return factored_operator(matrix, transposed);
  return matrix == given_ && !MpiCommunicator(comm_of(matrix)).any(MatStamp(matrix) != stamp_of_given_);
}

void DenseFactor::beside_factors(Vec vector, const std::function<void(Mat, Vec)>& work) {
  const auto run = [&](Vec own, Vec) {
    const Solving solving(*this);
    work(matrix_, own);
  };
  gathering_.is_active() ? gathering_.apply(vector, nullptr, run) : run(vector, nullptr);
}

template <class Vectors>
Failure DenseFactor::solve_where_factors_are(Vectors b, Vectors x, bool transposed) {
  if (!gathering_.is_active()) return solve_here(b, x, transposed);
  const Failure earlier = failure_;
  Failure failure = failure_;
  gathering_.apply(b, x, [&](Vectors whole_b, Vectors whole_x) { failure = solve_here(whole_b, whole_x, transposed); });
  const Group& group = *gathering_.group();
  group.share(failure);
  group.share(failure_);
  group.share(last_block_);
  gathering_.share_report();
  if (failure_ != earlier && !group.is_leader()) report_late(failure_);
  return failure;
}

Failure DenseFactor::solve(Vec b, Vec x, bool transposed) { return solve_where_factors_are(b, x, transposed); }

Failure DenseFactor::solve(Mat b, Mat x, bool transposed) { return solve_where_factors_are(b, x, transposed); }

Failure DenseFactor::solve_here(Vec b, Vec x, bool transposed) {
  const Failure failure = solve_any(b, x, [&] {
    VectorAccess rhs(*placement_.backend, b, VectorAccess::Mode::read);
    VectorAccess solution(*placement_.backend, x, VectorAccess::Mode::write);
    const Failure outcome = solver_->solve(rhs.data(), solution.data(), transposed);
    solution.close();
    rhs.close();
    return outcome;
  });
  if (failure != Failure::none) call(petsc::flag_failure(x));
  return failure;
}

Failure DenseFactor::solve_here(Mat b, Mat x, bool transposed) {
  if (!is_dense(b) || !is_dense(x))
    throw Error(Error::Kind::invalid, "Right-hand sides and solutions must be dense matrices");
  const Failure failure = solve_any(b, x, [&] {
    // Refinement needs the right-hand sides to the end, and PETSc lets the solutions take their place.
    const Buffer<Scalar> kept = b == x ? copy_entries(*placement_.backend, b) : Buffer<Scalar>();
    std::optional<DenseAccess> rhs;
    if (b != x) rhs.emplace(*placement_.backend, b, DenseAccess::Mode::read);
    DenseAccess solution(*placement_.backend, x, DenseAccess::Mode::write);
    const MatrixView<Scalar> to = solution.entries(), packed{kept.data(), to.rows, to.columns, 1, to.rows};
    const Failure outcome = solver_->solve(rhs ? rhs->entries() : packed, to, transposed);
    last_block_ = solver_->last_block();
    solution.close();
    return outcome;
  });
  if (failure != Failure::none) flag_failure(x);
  return failure;
}

void DenseFactor::reset() {
  release();
  gathering_.reset();
  given_.reset();
  failure_ = Failure::none;
}

void DenseFactor::release() {
  access_.reset();
  solver_.reset();
  copy_ = {};
  matrix_.reset();
  placement_ = {};
  order_ = 0;
}

Report DenseFactor::describe() const {
  Report report = gathering_.describe_placement(placement_);
  report.add(gathering_.describe_owner());
  return report;
}

Report DenseFactor::describe_factors() const {
  Report report;
  if (!solver_) return report;
  report.say("FP64 matrix: ", is_copied_ ? "copied" : "used in place");
  report.set("matrix_copied", is_copied_);
  report.add(solver_->describe());
  return report;
}

}  // namespace mxp::petsc
