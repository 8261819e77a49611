#include "solvers/multigrid/classical/classical.hpp"

#include "solvers/multigrid/galerkin/shared_rows.hpp"

namespace mxp::multigrid {
namespace {

/// A fourth weight saves about a tenth of the iterations, and costs a third more in the set-up and in each cycle.
constexpr Truncation interpolated_rows{.most_weights = 3, .least_share = 0.05};

}  // namespace

CoarseGrid choose_coarse_points(const FineLevel& fine, const StrengthGraph& graph) {
  CoarseNodes points = fine.kernels().choose_coarse_points(graph, fine.nodes.other_ranks());
  fine.space.communicator.agree();
  CoarseGrid grid(fine.network, std::move(points));
  fine.nodes.share(grid.nodes, grid.numbers);
  return grid;
}

/// A fine point interpolates from the coarse neighbours of its fine neighbours too, so it needs those of the ghosts.
NearNullSpace interpolate_from_points(const FineLevel& fine, const StrengthGraph& graph, CoarseGrid& grid,
                                      bool is_symmetric, Transfers& transfers) {
  Communicator& ranks = fine.space.communicator;
  OwnedCsr couplings;
  ranks.check_collectively(
      [&] { couplings = fine.kernels().couple_to_coarse_points(fine.scalar_a(), graph, grid.nodes); });
  if (ranks.size() > 1)
    couplings =
        extend(fine.space.backend, fine.network, couplings, fine.nodes.owners(), fine.nodes.ghosts(), grid.numbers);
  ranks.check_collectively([&] {
    fine.kernels().interpolate_classically(fine.scalar_a(), is_symmetric, graph, grid.nodes, couplings.block(),
                                           interpolated_rows, transfers.p);
  });
  return {.is_constant = true};
}

}  // namespace mxp::multigrid
