// R A P on several ranks.
#include "formats/integers.hpp"
#include "parallel/sparse_exchange.hpp"
#include "solvers/multigrid/galerkin/galerkin.hpp"
#include "solvers/multigrid/galerkin/shared_rows.hpp"

namespace mxp::multigrid {
namespace {

/// A level is gathered until its ranks have about this many rows each.
constexpr Size rows_for_a_rank = 2000;

class AssembledSource final : public SparseSource {
 public:
  AssembledSource(Backend& backend, Network& network) : backend_(backend), network_(network) {}

  /// Sets the matrix to the sum of the ranks' parts. Every call must have the patterns of the first.
  void assemble(const OwnedCsr& part, const Axis& rows, const Axis& columns) {
    rows_ = {};
    rows_ = multigrid::assemble(backend_, network_, part, rows, columns);
    if (plan_) return;
    const std::shared_ptr<Halo> halo = network_.make_halo(backend_, columns.owners, rows_.ghosts);
    network_.communicator().check_collectively([&] { plan_.emplace(backend_, network_.communicator(), csr(), halo); });
  }
  void read(const Reader& reader) override { reader(csr(), *plan_); }

 private:
  DistributedCsr csr() const { return {rows_.local.block(), rows_.remote.block()}; }

  Backend& backend_;
  Network& network_;
  SplitRows rows_;
  std::optional<DistributedPlan> plan_;
};

/// Groups of neighbouring ranks give their coarse rows to the first of them, so no row changes its number. Collective.
class RowGathering {
 public:
  RowGathering(Network& network, const Partition& nodes, int node_size)
      : network_(network), before_(nodes), node_size_(node_size) {
    const int ranks = before_.ranks();
    const auto groups = static_cast<int>(std::clamp<Size>(before_.total() * node_size / rows_for_a_rank, 1, ranks));
    const int group = ceil_div(ranks, groups);
    leader_ = network.rank() / group * group;
    if (leader_ == network.rank()) owned_ = before_.start_of(std::min(leader_ + group, ranks)) - before_.first();
  }

  /// Of the scalar rows, afterwards.
  Partition owners() const { return network_.partition(owned_ * node_size_); }

  /// Moves `count` vectors, stored one after another, to the ranks that own their rows after the gathering.
  void move(Runtime& runtime, int count, Buffer<Scalar>& vectors) const {
    ListsByRank<Scalar> lists(before_.ranks());
    network_.communicator().check_collectively([&] { lists[leader_] = vectors.to_host(); });
    lists = sparse_exchange(network_, std::move(lists));
    network_.communicator().check_collectively([&] {
      std::vector<Scalar> joined;
      for (int j = 0; j < count; ++j) {
        for (const std::vector<Scalar>& pieces : lists) {
          const Size length = std::ssize(pieces) / count;
          joined.insert(joined.end(), pieces.begin() + j * length, pieces.begin() + (j + 1) * length);
        }
      }
      vectors = Buffer<Scalar>(runtime, joined, "near null space");
    });
  }

 private:
  Network& network_;
  Partition before_;
  int node_size_;
  int leader_ = 0;
  Size owned_ = 0;
};

class ParallelGalerkin final : public Galerkin {
 public:
  ParallelGalerkin(Backend& backend, Network& network)
      : backend_(backend),
        network_(network),
        p_(std::make_shared<AssembledSource>(backend, network)),
        r_(std::make_shared<AssembledSource>(backend, network)),
        coarse_(std::make_shared<AssembledSource>(backend, network)) {}

  Transfers& transfers() override { return own_.transfers; }

  /// Each rank fetches the rows of P that its ghosts refer to, and forms one term of the sum R A P. That term includes
  /// a few coarse rows of other ranks.
  std::optional<Coarsened> multiply(const FineLevel& fine, CoarseGrid& grid, NearNullSpace coarse_near_null,
                                    Size most_entries) override {
    Communicator& ranks = network_.communicator();
    OwnedCsr &p = own_.transfers.p, &q = own_.transfers.q;
    Coarsened next{coarse_, p_, r_, 0, std::move(coarse_near_null)};
    OwnedCsr extended = extend(backend_, network_, p, fine.nodes.owners(), fine.nodes.ghosts(), grid.numbers);
    p.columns = q.columns = extended.columns;
    p.values = std::move(extended.values);  // which start with P's own
    bool fits = false;
    ranks.check_collectively([&] {
      const NodeCsr extended_p{extended.pattern(), p.values.data(), p.height, p.width};
      fits = own_.multiply(fine, extended_p, most_entries, grid.nodes.count, next.units);
    });
    if (ranks.any(!fits)) return std::nullopt;
    extended = {};

    const RowGathering gathering(network_, grid.owners, p.width);
    if (!next.near_null.is_constant) gathering.move(backend_.runtime, p.width, next.near_null.entries);
    if (p.height * p.width == 1) gathering.move(backend_.runtime, 1, next.units);
    const Numbering own_nodes(fine.nodes.owners().first(), fine.nodes.owners().size());
    const Axis rows{own_nodes, network_.partition(fine.space.size)}, coarse{grid.numbers, gathering.owners()};
    p_->assemble(p, rows, coarse);
    p.values = {};
    r_->assemble(own_.r.matrix, coarse, rows);
    own_.r.matrix.values = {};
    coarse_->assemble(own_.product.coarse, coarse, coarse);
    own_.product.coarse.values = {};
    next.rows = coarse.owners.size();
    return next;
  }

 private:
  Backend& backend_;
  Network& network_;
  GalerkinPart own_;
  std::shared_ptr<AssembledSource> p_, r_, coarse_;
};

}  // namespace

std::unique_ptr<Galerkin> make_parallel_galerkin(Backend& backend, Network& network) {
  return std::make_unique<ParallelGalerkin>(backend, network);
}

}  // namespace mxp::multigrid
