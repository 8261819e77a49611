#include "solvers/krylov/methods.hpp"

namespace mxp {
namespace {

/// BiCGStab for A y = r (Saad, Algorithm 7.7), preconditioned on the right. One step is
///
///     p = r + (rho / last rho) (alpha / omega) (p - omega v),  v = A M p
///     alpha = rho / (shadow . v),  s = r - alpha v,  t = A M s
///     omega = (t . s) / (t . t),  y += alpha M p + omega M s,  r = s - omega t,  rho = shadow . r
class Bicgstab final : public KrylovMethod {
 public:
  explicit Bicgstab(WorkSystem& work_system)
      : KrylovMethod(work_system),
        scalars_(runtime, 1, "BiCGStab scalars"),
        shadow_(system.make_vector("shadow residual")),
        y_(system.make_vector("correction")),
        p_(system.make_vector("direction")),
        m_p_(make_preconditioned("preconditioned direction")),
        m_s_(make_preconditioned("preconditioned residual")),
        v_(system.make_vector("product")),
        t_(system.make_vector("product")),
        data_{.progress = progress.data(),
              .scalars = scalars_.data(),
              .shadow = shadow_.data(),
              .y = y_.data(),
              .r = r.data(),
              .p = p_.data(),
              .m_p = m_p_.empty() ? p_.data() : m_p_.data(),
              .m_s = m_s_.empty() ? r.data() : m_s_.data(),
              .v = v_.data(),
              .t = t_.data()} {}

  /// Each new residual disturbs the biorthogonality, so an inner solve has no late tolerance.
  InnerTolerance tolerance() const override { return {.reduction = KrylovMethod::tolerance().reduction}; }
  double flops_per_step() const override { return 22.0 * extent.size; }
  int products_per_step() const override { return 2; }

 private:
  void restart() override {
    set(scalars_, {});
    runtime.copy(shadow_.data(), r.data(), r.bytes());
    p_.zero();
    v_.zero();
    resume();
  }

  /// After so steep a fall, rho is rounding error.
  bool can_resume(Real reduction) const override { return reduction > 1e-6; }

  /// The new rho carries the residual's new scale into beta, and so into p.
  void resume() override {
    y_.zero();
    system.dot_here(data_.shadow, data_.r, &data_.scalars->rho);
    sum_over_ranks(&data_.scalars->rho, 1);
  }

  void step() override {
    kernels.bicgstab_update_direction(extent, data_);
    if (system.has_preconditioner()) system.precondition(data_.p, data_.m_p);
    multiply(data_.m_p, data_.v, data_.shadow, &data_.scalars->shadow_v);
    sum_over_ranks(&data_.scalars->shadow_v, 1);
    kernels.bicgstab_half_step(extent, data_);
    if (system.has_preconditioner()) system.precondition(data_.r, data_.m_s);
    multiply(data_.m_s, data_.t, data_.r, &data_.scalars->s_t);
    system.dot_here(data_.t, data_.t, &data_.scalars->t_t);
    static_assert(offsetof(BicgstabScalars, t_t) == offsetof(BicgstabScalars, s_t) + sizeof(Scalar));
    sum_over_ranks(&data_.scalars->s_t, 2);
    kernels.bicgstab_update_residual(extent, data_);
  }

  const void* correction() override { return data_.y; }

  Buffer<BicgstabScalars> scalars_;
  Buffer<std::byte> shadow_, y_, p_, m_p_, m_s_, v_, t_;
  BicgstabData data_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_bicgstab(WorkSystem& system, const KrylovSettings&) {
  return std::make_unique<Bicgstab>(system);
}

}  // namespace mxp
