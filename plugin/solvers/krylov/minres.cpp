#include "solvers/krylov/methods.hpp"

namespace mxp {
namespace {

/// MINRES for A y = r, with a Hermitian A and a positive definite M (Elman, Silvester and Wathen, Algorithm 4.1). With
/// v and z = M v scaled so that v . z = 1, one step is
///
///     delta = z . A z
///     next v = A z - delta v - gamma (last v),  next z = M (next v),  next gamma = (next v . next z)^1/2
///     rotate the column (gamma, delta, next gamma) of the Lanczos matrix into the triangular factor R
///     w = (z - R_2 (last w) - R_1 w) / R_0,  y += cosine eta w,  eta = -sine eta
///     r = sine^2 r + cosine eta (next v)
///
/// The method minimizes the M-norm of r, which is |eta|. The recurrence for r gives the other norms.
class Minres final : public KrylovMethod {
 public:
  Minres(WorkSystem& work_system, Norm norm)
      : KrylovMethod(work_system),
        scalars_(runtime, 1, "MINRES scalars"),
        weights_(system.make_norm_weights(norm)),
        y_(system.make_vector("correction")),
        v_(system.make_vector("Lanczos vector")),
        last_v_(system.make_vector("Lanczos vector")),
        z_(system.make_vector("Lanczos vector")),
        next_z_(make_preconditioned("Lanczos vector")),
        q_(system.make_vector("product")),
        w_(system.make_vector("direction")),
        last_w_(system.make_vector("direction")),
        data_{.progress = progress.data(),
              .scalars = scalars_.data(),
              .norm = norm,
              .weights = weights_.data(),
              .y = y_.data(),
              .r = r.data(),
              .v = v_.data(),
              .last_v = last_v_.data(),
              .z = z_.data(),
              .next_z = next_z_.empty() ? v_.data() : next_z_.data(),
              .q = q_.data(),
              .w = w_.data(),
              .last_w = last_w_.data()} {}

  /// Each true residual costs it the Krylov space, so an inner solve is as long as the operator's precision allows.
  InnerTolerance tolerance() const override { return system.is_exact() ? InnerTolerance{} : InnerTolerance{1e-5}; }
  double flops_per_step() const override { return 21.0 * extent.size; }

 private:
  void restart() override {
    for (Buffer<std::byte>* vector : {&y_, &last_v_, &w_, &last_w_}) vector->zero();
    runtime.copy(v_.data(), r.data(), r.bytes());
    precondition();
    kernels.minres_start(extent, data_);
  }

  void resume() override { restart(); }

  void step() override {
    multiply(data_.z, data_.q, data_.z, &data_.scalars->z_q);
    sum_over_ranks(&data_.scalars->z_q, 1);
    kernels.minres_lanczos(extent, data_);
    precondition();
    kernels.minres_rotate(extent, data_);
    kernels.minres_update(extent, data_);
  }

  void precondition() {
    if (system.has_preconditioner()) system.precondition(data_.v, data_.next_z);
  }

  const void* correction() override { return data_.y; }

  Buffer<MinresScalars> scalars_;
  Buffer<std::byte> weights_, y_, v_, last_v_, z_, next_z_, q_, w_, last_w_;
  MinresData data_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_minres(WorkSystem& system, const KrylovSettings& settings) {
  return std::make_unique<Minres>(system, settings.norm);
}

}  // namespace mxp
