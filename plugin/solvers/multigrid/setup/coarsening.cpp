#include "solvers/multigrid/setup/coarsening.hpp"

#include "solvers/multigrid/aggregation/aggregation.hpp"
#include "solvers/multigrid/classical/classical.hpp"
#include "solvers/multigrid/cycle/hierarchy.hpp"

namespace mxp::multigrid {
namespace {

/// On the finest level, each node whose strong couplings have changed may cost iterations, so one is too many. A coarse
/// entry is a sum whose terms may cancel, so even a mild change of the matrix reclassifies some. A coarse level may
/// therefore have this share of changed nodes, and only its strongest couplings count when they become weak.
constexpr double most_changed_on_coarse_level = 0.1;
constexpr double least_watched_on_coarse_level = 0.5;
/// Of a level's rows, for the next to be of use.
constexpr double most_coarse_rows = 0.9;

}  // namespace

Coarsening::Coarsening(const FineLevel& fine, const LevelFacts& facts, const Method& method)
    : facts_(facts), method_(method), transfer_(method.transfer) {
  Buffer<Scalar> copy;
  const CsrBlock couplings = couplings_of(fine, copy);
  fine.space.communicator.check_collectively([&] { graph_ = fine.kernels().find_strong(couplings, method.threshold); });
  choose_nodes(fine);
}

/// A scalar level's are its entries.
CsrBlock Coarsening::couplings_of(const FineLevel& fine, Buffer<Scalar>& copy) const {
  if (facts_.is_scalar) return fine.scalar_a();
  Buffer<Scalar> extended;
  const Scalar* inverse_diagonal = fine.nodes.with_ghosts(fine.inverse_diagonal, extended);
  fine.space.communicator.check_collectively([&] {
    copy = Buffer<Scalar>(fine.space.backend.runtime, fine.a.pattern.entries, "norms of blocks");
    fine.kernels().measure_blocks(fine.a, inverse_diagonal, copy.data());
  });
  return {fine.a.pattern, copy.data()};
}

void Coarsening::choose_nodes(const FineLevel& fine) {
  galerkin_.reset();
  grid_.emplace(transfer_ == Transfer::classical ? choose_coarse_points(fine, graph_)
                                                 : aggregate(fine, graph_, facts_.is_scalar));
  // A small level on several ranks is coarsened even if it does not shrink, since that gathers it onto one.
  const Partition& nodes = fine.nodes.owners();
  const Size coarse_rows = grid_->owners.total() * fine.near_null.vectors;
  const bool is_spread = nodes.total() > 0 && nodes.size_of(nodes.owner_of(0)) < nodes.total();
  const bool shrinks =
      static_cast<double>(coarse_rows) <= most_coarse_rows * static_cast<double>(nodes.total() * fine.a.height);
  if (coarse_rows > 0 && (shrinks || (is_spread && coarse_rows <= largest_direct_level)))
    galerkin_ = make_galerkin(fine.space.backend, fine.network);
}

bool Coarsening::suits(const FineLevel& fine, const LevelFacts& facts, const Method& method) const {
  if (method.transfer != method_.transfer || facts.is_scalar != facts_.is_scalar) return false;
  const bool is_finest = facts.depth == 0;
  Buffer<Scalar> copy;
  const Size changed = fine.kernels().count_changed_nodes(couplings_of(fine, copy), method_.threshold, graph_,
                                                          is_finest ? 0 : least_watched_on_coarse_level);
  const double allowed =
      is_finest ? 0 : most_changed_on_coarse_level * static_cast<double>(fine.nodes.owners().total());
  return fine.space.communicator.sum_of(static_cast<double>(changed)) <= allowed;
}

NearNullSpace Coarsening::interpolate(const FineLevel& fine) {
  Transfers& transfers = galerkin_->transfers();
  if (transfer_ == Transfer::classical)
    return interpolate_from_points(fine, graph_, *grid_, fine.is_symmetric, transfers);
  const Smoothing smoothing = transfer_ == Transfer::smoothed          ? Smoothing::both
                              : transfer_ == Transfer::petrov_galerkin ? Smoothing::interpolation
                                                                       : Smoothing::none;
  return facts_.is_scalar ? interpolate_scalars(fine, graph_, *grid_, smoothing, transfers)
                          : interpolate_blocks(fine, *grid_, smoothing, transfers);
}

std::optional<Coarsened> Coarsening::coarsen(const FineLevel& fine, Size most_entries, const PhaseLog& log) {
  while (galerkin_) {
    NearNullSpace near_null;
    std::optional<Coarsened> next;
    log(Phase::coarsening, [&] { near_null = interpolate(fine); });
    log(Phase::galerkin, [&] { next = galerkin_->multiply(fine, *grid_, std::move(near_null), most_entries); });
    if (next) return next;
    galerkin_.reset();
    if (std::exchange(transfer_, Transfer::unsmoothed) != Transfer::unsmoothed) choose_nodes(fine);
  }
  return std::nullopt;
}

}  // namespace mxp::multigrid
