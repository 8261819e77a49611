#include "solvers/multigrid/aggregation/aggregation.hpp"

#include <algorithm>

#include "solvers/multigrid/galerkin/shared_rows.hpp"

namespace mxp::multigrid {
namespace {

/// The length of the Jacobi step, times the largest eigenvalue.
constexpr double prolongator_damping = 1.4;
/// A longer step could leave an aggregate of one node without a weight of its own.
constexpr double most_scalar_damping = 0.9;
/// More weights save no iterations, and cost a quarter to a half more in the products.
constexpr Truncation smoothed_rows{.most_weights = 4, .least_share = 0.1};

}  // namespace

CoarseGrid aggregate(const FineLevel& fine, const StrengthGraph& graph, bool crosses_ranks) {
  constexpr int radius = 2;
  CoarseNodes roots = fine.kernels().choose_roots(
      graph, crosses_ranks ? fine.nodes.other_ranks() : OtherRanks{.first_node = fine.nodes.owners().first()});
  fine.space.communicator.agree();
  CoarseGrid grid(fine.network, std::move(roots));
  for (int distance = 0;; ++distance) {
    if (crosses_ranks) fine.nodes.share(grid.nodes, grid.numbers);
    if (distance == radius) return grid;
    fine.space.communicator.check_collectively([&] { fine.kernels().grow_aggregates(graph, grid.nodes); });
  }
}

NearNullSpace interpolate_scalars(const FineLevel& fine, const StrengthGraph& graph, const CoarseGrid& grid,
                                  Smoothing smoothing, Transfers& transfers) {
  Buffer<Scalar> copy;
  const Scalar* vector =
      fine.near_null.is_constant ? nullptr : fine.nodes.with_ghosts(fine.near_null.entries.data(), copy);
  fine.space.communicator.check_collectively([&] {
    if (smoothing != Smoothing::both) {
      (smoothing == Smoothing::none ? transfers.p : transfers.q) =
          fine.kernels().make_tentative(fine.a.pattern.rows, grid.nodes, vector);
    }
    if (smoothing == Smoothing::none) return;
    // The kernel bounds the eigenvalues of its filtered matrix by 2, whatever those of A are.
    const double omega = std::min(prolongator_damping / std::min(fine.largest_eigenvalue, 2.0), most_scalar_damping);
    fine.kernels().smooth_aggregates(fine.scalar_a(), graph, grid.nodes, vector, omega, smoothed_rows, transfers.p);
  });
  return {.is_constant = true};
}

NearNullSpace interpolate_blocks(const FineLevel& fine, CoarseGrid& grid, Smoothing smoothing, Transfers& transfers) {
  Backend& backend = fine.space.backend;
  Communicator& ranks = fine.space.communicator;
  const int vectors = fine.near_null.vectors;
  NearNullSpace coarse{vectors, vectors};
  OwnedCsr t;
  ranks.check_collectively([&] {
    t = fine.kernels().make_tentative(fine.a.pattern.rows, grid.nodes, nullptr);
    t.height = fine.a.height, t.width = vectors;
    t.values = Buffer<Scalar>(backend.runtime, t.scalar_entries(), "tentative prolongator");
    coarse.entries = Buffer<Scalar>(backend.runtime, Size{t.columns} * vectors * vectors, "near null space");
    Buffer<Scalar> ones(backend.runtime, fine.near_null.is_constant ? fine.space.size : 0, "near null space");
    fine.space.kernels().map(ones.size(), 1, Function::one, nullptr, ones.data());
    fine.kernels().orthonormalize(fine.kernels().transpose_pattern(t.pattern()).matrix.pattern(), fine.inverse_diagonal,
                                  (fine.near_null.is_constant ? ones : fine.near_null.entries).data(), t,
                                  coarse.entries.data());
  });
  if (smoothing == Smoothing::none) {
    transfers.p = std::move(t);
    return coarse;
  }
  OwnedCsr extended;
  if (ranks.size() > 1)
    extended = extend(backend, fine.network, t, fine.nodes.owners(), fine.nodes.ghosts(), grid.numbers);
  ranks.check_collectively([&] {
    fine.kernels().smooth_blocks(fine.a, fine.smoothing_weights, prolongator_damping / fine.largest_eigenvalue,
                                 (ranks.size() > 1 ? extended : t).blocks(), transfers.p);
  });
  if (smoothing == Smoothing::interpolation) transfers.q = std::move(t);
  return coarse;
}

}  // namespace mxp::multigrid
