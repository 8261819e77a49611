// From any transfers to the next level: R A P.
#pragma once

#include "solvers/multigrid/galerkin/nodes.hpp"
#include "solvers/operators/source.hpp"

namespace mxp::multigrid {

struct Coarsened {
  std::shared_ptr<SparseSource> a, interpolation, restriction;
  Size rows;
  NearNullSpace near_null;
  /// The squared norm, weighted by |D|, of the fine vector that each coarse unknown stands for. Empty if those are 1.
  Buffer<Scalar> units;
};

/// For one level. Every call must have the patterns of the first, since it reuses their products' patterns. Collective.
class Galerkin {
 public:
  virtual ~Galerkin() = default;

  /// For the coarsener to fill in before each multiply().
  virtual Transfers& transfers() = 0;
  /// The coarse level's rows may move to other ranks, and then its near null space moves with them. Nothing if any
  /// rank's part of R A P would have more than its `most_entries`; this object must then not be used again.
  virtual std::optional<Coarsened> multiply(const FineLevel& fine, CoarseGrid& grid, NearNullSpace coarse_near_null,
                                            Size most_entries) = 0;
};

/// The back end multiplies. On several ranks, a small coarse level is gathered onto fewer of them.
std::unique_ptr<Galerkin> make_galerkin(Backend& backend, Network& network);
/// What make_galerkin() returns on several ranks.
std::unique_ptr<Galerkin> make_parallel_galerkin(Backend& backend, Network& network);

/// One rank's share of the work, and the patterns that the next values reuse.
struct GalerkinPart {
  Transfers transfers;
  Transpose r;  ///< its values exist only while they are used
  GalerkinProduct product;
  bool conjugates = true;

  void transpose(Backend& backend);
  /// `extended_p` has the ghosts' rows too. Also gives the units of the first `own_rows` coarse nodes.
  bool multiply(const FineLevel& fine, const NodeCsr& extended_p, Size most_entries, std::int32_t own_rows,
                Buffer<Scalar>& units);
};

}  // namespace mxp::multigrid
