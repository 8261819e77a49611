#include "solvers/multigrid/galerkin.hpp"

namespace mxp::multigrid {
namespace {

class OwnedSource final : public SparseSource {
 public:
  OwnedSource(Backend& backend, Communicator& communicator) : backend_(backend), communicator_(communicator) {}

  void read(const Reader& reader) override {
    const DistributedCsr csr{matrix.block()};
    if (!plan_) plan_.emplace(backend_, communicator_, csr, nullptr);
    reader(csr, *plan_);
  }

  OwnedCsr matrix;

 private:
  Backend& backend_;
  Communicator& communicator_;
  std::optional<DistributedPlan> plan_;
};

class LocalGalerkin final : public Galerkin {
 public:
  LocalGalerkin(Backend& backend, Communicator& communicator)
      : backend_(backend),
        p_(std::make_shared<OwnedSource>(backend, communicator)),
        r_(std::make_shared<OwnedSource>(backend, communicator)),
        coarse_(std::make_shared<OwnedSource>(backend, communicator)) {}

  Coarsened coarsen(const Tentative& tentative, Buffer<double>&) override {
    tentative.a.read([&](const DistributedCsr& csr, const DistributedPlan&) {
      smooth(csr.local, tentative);
      multiply(csr.local, p_->matrix.block(), tentative.vectors, a_p_);
    });
    transpose();
    multiply(r_->matrix.block(), a_p_.block(), tentative.vectors, coarse_->matrix);
    a_p_.values = {};
    return {coarse_, p_, r_, coarse_->matrix.rows};
  }

 private:
  void smooth(const CsrBlock& a, const Tentative& tentative) {
    const CsrPattern kept = tentative.strong ? tentative.strong->pattern() : a.pattern;
    const Buffer<double> values(backend_.runtime, kept.entries, "prolongator's smoother");
    backend_.multigrid->damp(a, tentative.inverse_diagonal, tentative.omega, tentative.near_null_vector, kept,
                             values.data());
    multiply({kept, values.data()}, tentative.t.block(), tentative.vectors, p_->matrix);
  }

  void transpose() {
    if (r_->matrix.row_offsets.empty()) {
      Transpose pattern = backend_.multigrid->transpose_pattern(p_->matrix.pattern());
      origins_ = std::move(pattern.origins);
      r_->matrix = std::move(pattern.matrix);
      r_->matrix.values = Buffer<double>(backend_.runtime, origins_.size(), "restriction");
    }
    backend_.vectors->gather(origins_.size(), origins_.data(), p_->matrix.values.data(), r_->matrix.values.data());
  }

  void multiply(const CsrBlock& a, const CsrBlock& b, int run, OwnedCsr& product) const {
    if (product.row_offsets.empty()) product = backend_.multigrid->product_pattern(a.pattern, b.pattern, run);
    if (product.values.empty())
      product.values = Buffer<double>(backend_.runtime, product.column_indices.size(), "Galerkin product");
    backend_.multigrid->product_values(a, b, run, product.pattern(), product.values.data());
  }

  Backend& backend_;
  std::shared_ptr<OwnedSource> p_, r_, coarse_;
  OwnedCsr a_p_;
  Buffer<std::int32_t> origins_;
};

}  // namespace

std::unique_ptr<Galerkin> make_local_galerkin(Backend& backend, Communicator& communicator) {
  return std::make_unique<LocalGalerkin>(backend, communicator);
}

}  // namespace mxp::multigrid
