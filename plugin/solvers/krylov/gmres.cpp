#include "solvers/krylov/methods.hpp"

namespace mxp {
namespace {

/// GMRES in the "simpler" form of Walker and Zhou, with Jiranek and Rozloznik's choice of direction. It orthogonalises
/// the products A z and updates the residual as a vector. Unlike Arnoldi's form it can therefore take a new residual
/// in mid-cycle and keep its basis, and its estimate stays accurate when the basis loses orthogonality. Step j is
///
///     z_j = M v,  w = A z_j
///     u_ij = (c_i . w) / (c_i . c_i),  c_j = w - sum of u_ij c_i
///     r -= ((c_j . r) / (c_j . c_j)) c_j
///     v = r if that has fallen enough, and otherwise c_j
class Gmres final : public KrylovMethod {
 public:
  Gmres(WorkSystem& work_system, int restart, bool may_give_up)
      : KrylovMethod(work_system),
        scalars_(runtime, 1, "GMRES scalars"),
        u_(runtime, Size{restart} * restart, "GMRES coefficients"),
        inverse_squares_(runtime, restart, "GMRES coefficients"),
        amounts_(runtime, restart, "GMRES coefficients"),
        coefficients_(runtime, restart, "GMRES coefficients"),
        c_(system.make_vector("GMRES basis", restart)),
        z_(system.make_vector("GMRES directions", restart)),
        v_(system.make_vector("direction")),
        m_v_(make_preconditioned("preconditioned direction")),
        w_(system.make_vector("product")),
        data_{.progress = progress.data(),
              .scalars = scalars_.data(),
              .restart = restart,
              .stride = system.stride(),
              .c = c_.data(),
              .z = z_.data(),
              .u = u_.data(),
              .inverse_squares = inverse_squares_.data(),
              .amounts = amounts_.data(),
              .r = r.data(),
              .v = v_.data(),
              .m_v = m_v_.empty() ? v_.data() : m_v_.data(),
              .w = w_.data()},
        may_give_up_(may_give_up) {
    u_.zero();
  }

  InnerTolerance tolerance() const override { return {.reduction = KrylovMethod::tolerance().reduction}; }
  double flops_per_step() const override { return (2.0 * data_.restart + 13) * extent.size; }

 private:
  void restart() override {
    set(scalars_, {});
    runtime.copy(v_.data(), r.data(), r.bytes());
  }

  void resume() override { columns() == data_.restart ? restart() : kernels.gmres_replace_residual(extent, data_); }

  void step() override {
    if (system.has_preconditioner()) system.precondition(data_.v, data_.m_v);
    multiply(data_.m_v, data_.w);
    kernels.gmres_extend(extent, data_);
    kernels.gmres_update_residual(extent, data_);
  }

  /// Gram-Schmidt in FP32 can lose the basis so early that the solve takes twice the iterations.
  void review(Progress& seen, int /*known_steps*/) override {
    if (!may_give_up_ || seen.halt != Halt::basis_full) return;
    if (8 * read_back(runtime, &data_.scalars->skewed_columns) > data_.restart) seen.halt = Halt::too_slow;
  }

  /// Z U^-1 amounts, in w, which is free between steps.
  const void* correction() override {
    const Size count = columns();
    std::vector<Scalar> y(count), u(count * data_.restart);
    runtime.download(y.data(), data_.amounts, y.size() * sizeof(Scalar));
    runtime.download(u.data(), data_.u, u.size() * sizeof(Scalar));
    for (Size j = count - 1; j > 0; --j) {
      for (Size i = 0; i < j; ++i) y[i] -= u[j * data_.restart + i] * y[j];
    }
    runtime.upload(coefficients_.data(), y.data(), y.size() * sizeof(Scalar));
    kernels.gmres_expand(extent, data_, coefficients_.data(), data_.w);
    return data_.w;
  }

  int columns() { return read_back(runtime, &data_.scalars->columns); }

  Buffer<GmresScalars> scalars_;
  Buffer<Scalar> u_;
  Buffer<Real> inverse_squares_;
  Buffer<Scalar> amounts_, coefficients_;
  Buffer<std::byte> c_, z_, v_, m_v_, w_;
  GmresData data_;
  bool may_give_up_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_gmres(WorkSystem& system, const KrylovSettings& settings) {
  return std::make_unique<Gmres>(system, settings.restart, settings.has_fp64_next);
}

}  // namespace mxp
