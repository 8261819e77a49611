// The multigrid cycle, on compressed copies of a hierarchy and on vectors of one work format.
#pragma once

#include <deque>

#include "solvers/multigrid/cycle/hierarchy.hpp"
#include "solvers/report.hpp"

namespace mxp::multigrid {

/// Its operations are collective.
class Cycle {
 public:
  /// The hierarchy must outlive it. `formats` has the storage of each level's operator and transfers.
  Cycle(Hierarchy& hierarchy, Format work, const std::vector<Format>& formats);

  /// Stores one level in another format.
  void store(std::size_t depth, Format storage);

  /// z = factor M r.
  void apply(Input r, double factor, Output z);

  /// For each level, roughly the largest factor by which the cycle from that level down amplifies a vector.
  struct Gains {
    std::vector<double> magnitudes;
    bool is_negative;        ///< the eigenvalue behind the finest level's gain, for the scaled matrix
    double first_reduction;  ///< the factor by which one cycle multiplies the norm of a random residual
  };
  /// Costs two cycles.
  Gains measure_gains();

  /// The factor by which each of the last few of about ten cycles multiplies the norm of the residual.
  double measure_convergence();

  bool is_recordable() const;
  Report describe(int level) const;

 private:
  /// One level, scaled and compressed.
  struct Stage {
    Level& level;
    std::optional<DistributedMatrix> a, interpolation, restriction;
    Buffer<std::byte> b, x, y, z;                                            ///< z is for a relaxation
    Buffer<Scalar> fp64_b, fp64_x, inverse_row_scale, inverse_column_scale;  ///< for a callback smoother
    Term result;

    /// Whichever of x and y does not hold `iterate`.
    void* other_vector(Term iterate) const { return iterate.x == x.data() ? y.data() : x.data(); }
  };

  Buffer<std::byte> make_vector(const VectorSpace& space) const;
  double reduce_residual(Term x);
  Term visit(std::size_t depth, Term x);
  Term smooth(Stage& stage, const Smoother& smoother, Term x);
  Term smooth_by_relaxation(Stage& stage, const Smoother& smoother, Term x);
  Term smooth_by_callback(Stage& stage, const Smoother& smoother, Term x);

  Format work_;
  std::deque<Stage> stages_;
  Buffer<Scalar> equilibrated_scale_;
  const Scalar* residual_scale_ = nullptr;
  double largest_scale_ = 1;
};

}  // namespace mxp::multigrid
