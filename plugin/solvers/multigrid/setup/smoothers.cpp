#include "solvers/multigrid/setup/smoothers.hpp"

#include "solvers/preconditioners/block_jacobi.hpp"
#include "solvers/multigrid/knob.hpp"

namespace mxp::multigrid {
namespace {

/// The interval that Chebyshev smoothing damps, in multiples of the estimated largest eigenvalue.
const double smoothed_from = knob("K_LO", 0.15), smoothed_to = 1.15;
/// For an M-matrix these two are the same step. Up to 2 and 1, they are stable for any amount of upwinded convection.
const double l1_jacobi_step = knob("K_L1", 1.6), block_jacobi_step = knob("K_BJ", 0.8);

struct DiagonalBlocks {
  explicit DiagonalBlocks(std::unique_ptr<BlockInverse> blocks) : inverse(std::move(blocks)), jacobi(*inverse, false) {}

  std::unique_ptr<BlockInverse> inverse;
  BlockJacobiPreconditioner jacobi;
};

std::shared_ptr<Preconditioner> invert_diagonal_blocks(const Level& level, int node_size) {
  Backend& backend = level.space.backend;
  std::shared_ptr<Preconditioner> inverse;
  level.a->read([&](const DistributedCsr& csr, const DistributedPlan&) {
    level.space.communicator.check_collectively([&] {
      const OwnedCsr blocks =
          backend.multigrid->scale_diagonal_blocks(csr.local, node_size, level.row_scale.data(), level.column_scale.data());
      const auto both = std::make_shared<DiagonalBlocks>(
          backend.block_diagonal->invert(blocks.pattern(), blocks.values.data(), node_size, Format::fp32));
      inverse = {both, &both->jacobi};
    });
  });
  return inverse;
}

}  // namespace

void set_smoothers(Level& level, const Method& method, int node_size, InverseDiagonal::Request request,
                   double largest_eigenvalue) {
  const auto sweeps = [&](const char* kind, const char* name, double length) {
    return Smoother{kind, text(method.degree, ' ', name, method.degree > 1 ? " sweeps" : " sweep"),
                    std::vector<Step>(method.degree, {.length = length})};
  };
  switch (method.smoother) {
    case SmootherKind::automatic:
    case SmootherKind::chebyshev:
      level.down = {"chebyshev", text("Chebyshev of degree ", method.degree),
                    chebyshev_steps(method.degree, smoothed_from * largest_eigenvalue, smoothed_to * largest_eigenvalue)};
      break;
    case SmootherKind::ilu:
    case SmootherKind::l1_jacobi:
      request.sums_rows = true;
      level.set_inverse_diagonal(InverseDiagonal::of(level, request)->for_smoother());
      level.down = sweeps("l1jacobi", "l1-Jacobi", l1_jacobi_step);
      break;
    case SmootherKind::block_jacobi:
      level.down = sweeps("blockjacobi", "block Jacobi", block_jacobi_step);
      level.down.relaxation = invert_diagonal_blocks(level, node_size);
      break;
  }
  level.up = level.down;
}

}  // namespace mxp::multigrid
