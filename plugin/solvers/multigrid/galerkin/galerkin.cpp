#include "solvers/multigrid/galerkin/galerkin.hpp"

namespace mxp::multigrid {
namespace {

/// One of a level's matrices on one rank. What can be derived quickly, the scalar rows' pattern and the values of R,
/// exists only while it is read.
class LocalSource final : public SparseSource {
 public:
  enum class Which { coarse, interpolation, restriction };

  LocalSource(Backend& backend, Communicator& communicator, std::shared_ptr<GalerkinPart> part, Which which)
      : backend_(backend), communicator_(communicator), part_(std::move(part)), which_(which) {}

  void read(const Reader& reader) override {
    if (which_ != Which::restriction)
      return read(which_ == Which::coarse ? part_->product.coarse : part_->transfers.p, reader);
    if (part_->r.matrix.values.empty()) part_->transpose(backend_);
    read(part_->r.matrix, reader);
    part_->r.matrix.values = {};
  }

 private:
  void read(const OwnedCsr& matrix, const Reader& reader) {
    const OwnedCsr scalar = matrix.height * matrix.width > 1 ? backend_.multigrid->expand(matrix.blocks()) : OwnedCsr{};
    const DistributedCsr csr{{(scalar.has_pattern() ? scalar : matrix).pattern(), matrix.values.data()}};
    if (!plan_) plan_.emplace(backend_, communicator_, csr, nullptr);
    reader(csr, *plan_);
  }

  Backend& backend_;
  Communicator& communicator_;
  std::shared_ptr<GalerkinPart> part_;
  Which which_;
  std::optional<DistributedPlan> plan_;
};

class LocalGalerkin final : public Galerkin {
 public:
  LocalGalerkin(Backend& backend, Communicator& communicator)
      : part_(std::make_shared<GalerkinPart>()),
        coarse_(std::make_shared<LocalSource>(backend, communicator, part_, LocalSource::Which::coarse)),
        p_(std::make_shared<LocalSource>(backend, communicator, part_, LocalSource::Which::interpolation)),
        r_(std::make_shared<LocalSource>(backend, communicator, part_, LocalSource::Which::restriction)) {}

  Transfers& transfers() override { return part_->transfers; }

  std::optional<Coarsened> multiply(const FineLevel& fine, CoarseGrid& grid, NearNullSpace coarse_near_null,
                                    Size most_entries) override {
    OwnedCsr& p = part_->transfers.p;
    p.columns = part_->transfers.q.columns = grid.nodes.count;
    Coarsened next{coarse_, p_, r_, Size{p.columns} * p.width, std::move(coarse_near_null)};
    if (!part_->multiply(fine, p.blocks(), most_entries, p.columns, next.units)) return std::nullopt;
    if (p.width > 1) part_->r.matrix.values = {};  // they are as large as a quarter of A, so they are not kept waiting
    return next;
  }

 private:
  std::shared_ptr<GalerkinPart> part_;
  std::shared_ptr<LocalSource> coarse_, p_, r_;
};

}  // namespace

void GalerkinPart::transpose(Backend& backend) {
  const OwnedCsr& q = transfers.q.has_pattern() ? transfers.q : transfers.p;
  if (!r.matrix.has_pattern()) {
    r = backend.multigrid->transpose_pattern(q.pattern());
    r.matrix.height = q.width, r.matrix.width = q.height;
  }
  r.matrix.provide_values(backend.runtime, "restriction");
  backend.multigrid->transpose_values(q.blocks(), r, conjugates, r.matrix.values.data());
}

bool GalerkinPart::multiply(const FineLevel& fine, const NodeCsr& extended_p, Size most_entries, std::int32_t own_rows,
                            Buffer<Scalar>& units) {
  conjugates = fine.conjugates;
  transpose(fine.space.backend);
  if (!fine.kernels().multiply_three(r.matrix.blocks(), fine.a, extended_p, most_entries, product)) return false;
  if (extended_p.height * extended_p.width > 1) return true;
  units = Buffer<Scalar>(fine.space.backend.runtime, own_rows, "units of a coarse level");
  fine.kernels().weigh_rows(r.matrix.block(), own_rows, fine.inverse_diagonal, units.data());
  return true;
}

std::unique_ptr<Galerkin> make_galerkin(Backend& backend, Network& network) {
  if (network.communicator().size() > 1) return make_parallel_galerkin(backend, network);
  return std::make_unique<LocalGalerkin>(backend, network.communicator());
}

}  // namespace mxp::multigrid
