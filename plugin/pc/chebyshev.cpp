#include "solvers/sparse/chebyshev.hpp"

#include <cmath>

#include "bridge/csr_access.hpp"
#include "bridge/halo.hpp"
#include "pc/simple.hpp"
#include "pc/sparse_pc.hpp"

namespace mxp::pc {
namespace {

class ChebyshevPc final : public SparsePc {
 public:
  explicit ChebyshevPc(PC pc) : SparsePc(pc) {}

  /// The transpose is built at its first use, from the matrix as it is then.
  Preconditioner& preconditioner(bool transposed) override {
    if (transposed && !transpose_) transpose_ = make(matrix(), true, m_->largest_eigenvalue());
    return transposed ? *transpose_ : *m_;
  }

 private:
  void read_options(bridge::OptionSection& section) override {
    section.read("-pc_mxp_degree", "The polynomial's degree, which is one more than its products", options_.degree, 1,
                 100);
    section.read("-pc_mxp_eigenvalue_range", "The largest eigenvalue that it damps, over the smallest", options_.range,
                 1.1, 1e6);
  }

  bool build(Mat matrix) override {
    std::optional<Buffer<double>> inverse = invert_diagonal(matrix);
    if (!inverse) return false;
    inverse_diagonal_ = std::move(*inverse);
    m_ = make(matrix, false, std::nullopt);
    return std::isfinite(m_->largest_eigenvalue());
  }

  std::unique_ptr<Chebyshev> make(Mat matrix, bool transposed, std::optional<double> largest_eigenvalue) {
    const bridge::Owned<Mat> aij = bridge::to_aij(matrix, transposed);
    std::optional<bridge::CsrAccess> access;
    space().communicator.together([&] { access.emplace(space().backend, aij); });
    const DistributedCsr csr = access->csr();
    entries_ = csr.local.pattern.entries + csr.remote.pattern.entries;
    const std::shared_ptr<Halo> halo = bridge::make_halo(space().backend, aij, access->ghost_columns());
    std::unique_ptr<Chebyshev> polynomial;
    space().communicator.together([&] {
      polynomial = std::make_unique<Chebyshev>(space(), csr, halo, format.value_or(Format::fp32), is_under_plugin_ksp(),
                                               options_);
    });
    polynomial->set_up(csr, inverse_diagonal_.data(), largest_eigenvalue);
    return polynomial;
  }

  void release() override {
    m_.reset();
    transpose_.reset();
    inverse_diagonal_ = {};
  }

  double flops_per_application() const override {
    return (options_.degree - 1) * static_cast<double>(2 * entries_ + 7 * space().size);
  }

  std::vector<std::string> describe() const override {
    const double largest = m_->largest_eigenvalue();
    return {text("degree ", options_.degree, " on the eigenvalues from ", largest / options_.range, " to ", largest),
            text("matrix: ", m_->describe())};
  }

  ChebyshevOptions options_;
  Size entries_ = 0;
  Buffer<double> inverse_diagonal_;
  std::unique_ptr<Chebyshev> m_, transpose_;
};

}  // namespace

PetscErrorCode create_chebyshev(PC pc) {
  return bridge::guarded([&] { SparsePc::install(pc, std::make_unique<ChebyshevPc>(pc)); });
}

}  // namespace mxp::pc
