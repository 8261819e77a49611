#include "solvers/krylov/condition_estimate.hpp"
#include "solvers/krylov/methods.hpp"
#include "solvers/refinement/constants.hpp"

namespace mxp {
namespace {

/// Preconditioned conjugate gradients for A y = r (Saad, Algorithm 9.1). One step is
///
///     z = M r,  beta = -(q . z) / (p . q)
///     y += alpha p,  p = z + beta p
///     q = A p
///     alpha = (p . r) / (p . q),  r -= alpha q
///
/// The update of y is that of the step before, deferred to share a pass with p. Unlike the usual ratios of r . z, these
/// coefficients stay right when r is replaced by a true residual. x . y is x^H y, or x^T y for a complex symmetric
/// matrix, which gives the COCG method of van der Vorst and Melissen.
class Cg final : public KrylovMethod {
 public:
  Cg(WorkSystem& work_system, Norm norm, Real largest_condition, bool is_complex_symmetric)
      : KrylovMethod(work_system),
        scalars_(runtime, 1, "CG scalars"),
        y_(system.make_vector("correction")),
        diagonal_(system.copy_diagonal()),
        z_(diagonal_.empty() ? make_preconditioned("preconditioned residual") : Buffer<std::byte>()),
        p_(system.make_vector("direction")),
        q_(system.make_vector("product")),
        sum_(system.make_vector("correction")),
        weights_(system.make_norm_weights(norm)),
        data_{progress.data(),
              scalars_.data(),
              norm,
              norm == Norm::preconditioned && !diagonal_.empty() ? diagonal_.data() : weights_.data(),
              diagonal_.data(),
              y_.data(),
              r.data(),
              z_.empty() ? r.data() : z_.data(),
              p_.data(),
              q_.data(),
              is_complex_symmetric},
        z_comes_last_(!z_.empty() && norm != Norm::unpreconditioned),
        has_one_pass_(system.scaling().is_symmetric_diagonal && z_.empty() && !extent.sum_over_ranks &&
                      !is_complex_symmetric),
        largest_condition_(largest_condition) {}

  void start_solve() override {
    KrylovMethod::start_solve();
    condition_ = {};
  }
  Real condition_estimate() const override { return condition_.value(); }
  double flops_per_step() const override { return 13.0 * extent.size; }

  /// Where a step has no preconditioner to apply, a correction in FP64 costs as much as ten of them.
  InnerTolerance tolerance() const override {
    InnerTolerance found = KrylovMethod::tolerance();
    if (has_one_pass_)
      found.late_reduction = control::late_reduction_of_cg(condition_.value(), static_cast<double>(extent.size));
    return found;
  }

 private:
  void restart() override {
    set(scalars_, {});
    p_.zero();
    q_.zero();
    resume();
  }

  void resume() override {
    y_.zero();
    runtime.zero(&data_.scalars->alpha, sizeof(Scalar));
    if (z_.empty() || z_comes_last_) precondition(false);
    if (has_one_pass_) kernels.cg_update_direction(extent, data_);
  }

  void prepare_to_resume() override {
    if (has_one_pass_) kernels.cg_restore_direction(extent, data_);
  }

  void step() override {
    if (has_one_pass_) return update_in_one_pass();
    if (!z_.empty() && !z_comes_last_) precondition(false);
    extent.sum_over_ranks && !data_.is_complex_symmetric ? update_with_one_reduction() : update();
    if (z_comes_last_) precondition(true);
  }

  void update() {
    kernels.cg_update_direction(extent, data_);
    multiply(data_.p, data_.q, data_.p, &data_.scalars->curvature, !data_.is_complex_symmetric);
    sum_over_ranks(&data_.scalars->curvature, 1);
    kernels.cg_update_residual(extent, data_);
  }

  /// Where z is r, q . q gives beta before r has changed. A step then ends with the next direction.
  void update_in_one_pass() {
    CgScalars* const scalars = data_.scalars;
    system.multiply_with_squares(
        {.x = data_.p, .y = data_.q, .weights = data_.p, .dot = &scalars->curvature, .skip = halt_flag()},
        &scalars->q_q);
    kernels.cg_update_all(extent, data_);
  }

  /// For several ranks. Unless a preconditioner needs r, its update is deferred like that of y, which saves a pass.
  void update_with_one_reduction() {
    z_.empty() ? kernels.cg_deferred_residual_and_direction(extent, data_) : kernels.cg_update_direction(extent, data_);
    multiply(data_.p, data_.q, data_.p, &data_.scalars->curvature);
    kernels.cg_single_reduction_dots(extent, data_);
    if (!z_.empty()) kernels.cg_deferred_residual(extent, data_);
  }

  void precondition(bool ends_step) {
    if (!z_.empty()) system.precondition(data_.r, data_.z);
    kernels.cg_coefficients(extent, data_, ends_step);
  }

  const void* correction() override {
    kernels.cg_correction(extent, data_, sum_.data());
    return sum_.data();
  }

  void review(Progress& seen, int known_steps) override {
    for (int k = known_steps + 1; k <= seen.steps; ++k) condition_.add(seen.coefficients[k % Progress::window]);
    const bool goes_on = seen.halt == Halt::none || seen.halt == Halt::converged;
    if (goes_on && control::should_leave_fp32(condition_.value(), largest_condition_, steps_in_solve()))
      seen.halt = Halt::too_slow;
  }

  Buffer<CgScalars> scalars_;
  Buffer<std::byte> y_, diagonal_, z_, p_, q_, sum_, weights_;
  CgData data_;
  bool z_comes_last_;  ///< the norm needs z; otherwise M waits until it is sure that there is another step
  bool has_one_pass_;  ///< only with a unit diagonal, which keeps the squares of q in range
  Real largest_condition_;
  ConditionEstimate condition_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_cg(WorkSystem& system, const KrylovSettings& settings) {
  return std::make_unique<Cg>(system, settings.norm, settings.largest_condition, settings.is_complex_symmetric);
}

}  // namespace mxp
