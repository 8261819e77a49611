#include "pc/sparse_factor.hpp"

#include "api/tuning.hpp"
#include "petsc/access/csr_access.hpp"
#include "petsc/access/dense_access.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/callbacks/ordering.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

using dense::Failure;

Failure SparseFactor::set_up(Mat matrix, const DirectOptions& options) {
  if (options != options_ || rows_of(matrix) != order_) reset();
  options_ = options;
  order_ = rows_of(matrix);
  failure_ = Failure::none;
  try {
    try {
      if (order_ > 0 && !distributed_) factor_on_one_rank(matrix);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::out_of_memory || size_of(comm_of(matrix)) == 1) throw;
      if (MpiCommunicator(comm_of(matrix)).any(!may_distribute())) throw;
      solver_.reset();
      gathering_.reset();
      distributed_ = std::make_unique<DistributedFactor>(method_, options.factor.format);
    }
    if (distributed_) failure_ = distributed_->factor(matrix);
  } catch (...) {
    reset();
    throw;
  }
  is_set_up_ = true;
  return failure_;
}

void SparseFactor::factor_on_one_rank(Mat matrix) {
  if (!cores_) cores_.emplace(comm_of(matrix));
  const bool is_small = !lives_on_device(matrix) && order_ < cuda_tuning.least_sparse_rows;
  const char* const objection = has_left_gpu_ ? "the factors do not fit the GPU"
                                : is_small    ? "the system is small and in host memory"
                                              : nullptr;
  BackendOptions backend = options_.backend;
  if (cores_->threads() > 1 && order_ >= cpu_tuning.fronts.least_shared_order)
    backend.settings.threads = cores_->threads();
  const auto factor = [&](Mat whole, const Placement& placement) { factor_on(placement, whole); };
  if (gathering_.set_up(matrix, backend, {.against_gpu = objection, .needs_one_rank = true}, factor)) {
    return share_outcome();
  }
  try {
    factor(matrix, place(comm_of(matrix), backend, objection));
  } catch (const Error& error) {
    const bool may_move =
        backend.choice == BackendChoice::automatic && placement_.backend && placement_.backend->device.is_gpu;
    if (error.kind() != Error::Kind::out_of_memory || !may_move) throw;
    has_left_gpu_ = true;
    factor_on_one_rank(matrix);
  }
}

/// What exceeds the memory of the only node would exceed it on several ranks too.
bool SparseFactor::may_distribute() {
  const bool exceeds_node = solver_ && solver_->factorization().exceeds_memory();
  return DistributedFactor::is_available() && options_.backend.choice != BackendChoice::cuda &&
         (cores_->has_other_nodes() || !exceeds_node);
}

void SparseFactor::factor_on(const Placement& placement, Mat whole) {
  if (placement.backend != placement_.backend) solver_.reset();
  placement_ = placement;
  Backend& backend = *placement.backend;
  const SharedCores::InUse cores(*cores_);
  if (!solver_) {
    const int threads = backend.device.is_gpu ? cores_->cores() : backend.device.threads;
    ChosenOrdering ordering = choose_ordering(options_.ordering, options_.given_order, threads);
    ordering_ = std::move(ordering.report);
    solver_ =
        std::make_unique<multifrontal::Solver>(backend, order_, method_, options_.factor, std::move(ordering.order));
    logged_flops_ = 0;
  }
  {
    const LoggedEvent event(Event::convert);
    const Owned<Mat> readable = to_readable(whole, false);
    solver_->assign(CsrAccess(backend, readable).csr().local, is_declared_hermitian(whole));
  }
  const LoggedEvent event(Event::factor);
  failure_ = solver_->factor();
  MatNullSpace null_space = nullptr;
  call(MatGetNullSpace(whole, &null_space));
  if (role_ == FactorRole::factor_matrix && !null_space && solver_->is_singular()) failure_ = Failure::singular;
  note_outcome();
}

Failure SparseFactor::solve_on_leader(Vec b, Vec x, bool transposed) {
  VectorAccess rhs(*placement_.backend, b, VectorAccess::Mode::read);
  VectorAccess solution(*placement_.backend, x, VectorAccess::Mode::write);
  const Failure outcome = solver_->solve(rhs.data(), solution.data(), transposed);
  solution.close();
  rhs.close();
  return outcome;
}

Failure SparseFactor::solve_on_leader(Mat b, Mat x, bool transposed) {
  // Refinement needs the right-hand sides to the end, and PETSc lets the solutions take their place.
  const Buffer<Scalar> rhs = copy_entries(*placement_.backend, b);
  DenseAccess solution(*placement_.backend, x, DenseAccess::Mode::write);
  const MatrixView<Scalar> to = solution.entries();
  Failure outcome = Failure::none;
  for (Size k = 0; k < to.columns && outcome == Failure::none; ++k) {
    outcome = solver_->solve(rhs.data() + k * to.rows, to.data + k * to.column_stride, transposed);
  }
  solution.close();
  return outcome;
}

template <class Vectors>
Failure SparseFactor::solve_any(Vectors b, Vectors x, bool transposed) {
  if (failure_ != Failure::none || order_ == 0) return failure_;
  const LoggedEvent event(Event::iterate);
  if (distributed_) return distributed_->solve(b, x, transposed);
  Failure outcome = Failure::none;
  const auto solve_whole = [&](Vectors whole_b, Vectors whole_x) {
    const SharedCores::InUse cores(*cores_);
    outcome = solve_on_leader(whole_b, whole_x, transposed);
    failure_ = solver_->factorization().failure();
    note_outcome();
  };
  if (!gathering_.is_active()) return solve_whole(b, x), outcome;
  gathering_.apply(b, x, solve_whole);
  gathering_.group()->share(outcome);
  gathering_.share_report();
  share_outcome();
  return outcome;
}

Failure SparseFactor::solve(Vec b, Vec x, bool transposed) {
  const Failure failure = solve_any(b, x, transposed);
  if (failure != Failure::none) call(flag_failure(x));
  return failure;
}

Failure SparseFactor::solve(Mat b, Mat x, bool transposed) {
  if (!is_dense(b) || !is_dense(x))
    throw Error(Error::Kind::invalid, "Right-hand sides and solutions must be dense matrices");
  const Failure failure = solve_any(b, x, transposed);
  if (failure != Failure::none) flag_failure(x);
  return failure;
}

multifrontal::Inertia SparseFactor::inertia() {
  if (order_ == 0) return {};
  std::optional<multifrontal::Inertia> found;
  const auto find = [&] { found = find_inertia(solver_->factorization()); };
  if (gathering_.is_active()) {
    gathering_.group()->lead(find);
    gathering_.group()->share(found);
  } else if (solver_) {
    find();
  }
  if (found) return *found;
  throw Error(Error::Kind::unsupported, "The factors are not accurate enough to give the inertia");
}

void SparseFactor::note_outcome() {
  log_flops(*placement_.backend, solver_->flops() - logged_flops_);
  logged_flops_ = solver_->flops();
  const multifrontal::Factors* const factors = solver_->factorization().factors();
  entries_ = factors ? static_cast<double>(factors->layout().schedule.factor_entries) : 0;
}

void SparseFactor::share_outcome() {
  gathering_.group()->share(failure_);
  gathering_.group()->share(entries_);
}

void SparseFactor::reset() {
  solver_.reset();
  distributed_.reset();
  gathering_.reset();
  cores_.reset();
  placement_ = {};
  is_set_up_ = has_left_gpu_ = false;
  failure_ = Failure::none;
  entries_ = 0;
}

Report SparseFactor::describe() const {
  if (distributed_) return distributed_->describe();
  Report report = gathering_.describe_placement(placement_);
  if (has_left_gpu_) report.fall_back("moved to the CPU, since the factors do not fit the GPU");
  report.add(gathering_.describe_owner());
  return report;
}

Report SparseFactor::describe_factors() const {
  if (!solver_) return {};
  Report report = ordering_;
  report.add(solver_->describe());
  return report;
}

}  // namespace mxp::petsc
