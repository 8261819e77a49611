// What `auto` reads from a matrix, and how it then coarsens and smooths a level. These are pure functions.
#pragma once

#include <optional>

#include "api/multigrid.hpp"

namespace mxp::multigrid {

enum class CoarseningKind { automatic, aggregation, classical };
enum class SmootherKind { automatic, chebyshev, l1_jacobi, block_jacobi, ilu };
enum class CycleKind {
  automatic,  ///< a W-cycle wherever a second visit costs little and saves iterations
  v,
  w,
};

struct AmgOptions {
  CoarseningKind coarsening = CoarseningKind::automatic;
  SmootherKind smoother = SmootherKind::automatic;
  CycleKind cycle = CycleKind::automatic;
  double threshold = -1;       ///< negative for that of each level's method
  int aggressive_levels = -1;  ///< of classical coarsening; negative for `auto`
  int degree = 2;
  int coarse_size = 200;
  int most_levels = 20;

  bool operator==(const AmgOptions&) const = default;
};

/// What a sample of a level's rows shows.
struct Traits {
  bool is_symmetric = true;    ///< or Hermitian
  bool conjugates = true;      ///< it is at least as near to A^H as to A^T, so the restriction is P^H and not P^T
  bool is_convective = false;  ///< far from symmetric, in more than a few rows
  bool has_positive_couplings = false;  ///< many, as stretched and high-order elements give
  bool has_scaled_rows = false;         ///< dividing each by its diagonal would restore the column sums

  /// From the sums over all ranks.
  static Traits of(const RowSample& sample);
  bool operator==(const Traits&) const = default;
};

struct LevelFacts {
  Traits traits;
  int depth = 0;
  int node_size = 1;
  bool is_scalar = true;  ///< one unknown a node, one near null vector, and no zero on the diagonal
  bool has_constant_near_null_space = true;
  bool has_constraints = false;
  bool is_on_gpu = false;
};

/// The hierarchies that are tried in turn, while each converges badly.
enum class Attempt { first, classical, ilu, smoother_alone, none };

enum class Transfer {
  smoothed,         ///< smoothed aggregation
  petrov_galerkin,  ///< the same P, with an unsmoothed R
  unsmoothed,       ///< both unsmoothed, which keeps an M-matrix one
  classical,
};

struct Method {
  Transfer transfer;
  double threshold;
  SmootherKind smoother;
  int degree;
  const char* reason;  ///< for the transfer, as a clause of the view

  bool operator==(const Method&) const = default;
};

/// Throws if the options force what the level does not allow.
Method choose_method(const AmgOptions& options, const LevelFacts& level, Attempt attempt);
/// The next that would differ from the earlier ones, and that the options leave open.
Attempt next_attempt(const AmgOptions& options, const LevelFacts& finest, Attempt last);

/// As a property.
const char* name_of(Transfer transfer);
/// For the view.
const char* describe_transfer(Transfer transfer);

}  // namespace mxp::multigrid
