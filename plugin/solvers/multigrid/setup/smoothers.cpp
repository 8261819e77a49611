#include "solvers/multigrid/setup/smoothers.hpp"

#include "solvers/incomplete/schwarz.hpp"
#include "solvers/preconditioners/block_jacobi.hpp"

namespace mxp::multigrid {
namespace {

/// The interval that Chebyshev smoothing damps, in multiples of the estimated largest eigenvalue.
constexpr double smoothed_from = 0.15;
constexpr double smoothed_to = 1.15;
/// For an M-matrix these two are the same step. Up to 2 and 1, they are stable for any amount of upwinded convection.
constexpr double l1_jacobi_step = 1.6, block_jacobi_step = 0.8;

/// Of a step of ICC. Beyond 2 it would diverge, and the cycle would not be definite.
constexpr double most_relaxed_eigenvalue = 1.5;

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
      const OwnedCsr blocks = backend.multigrid->scale_diagonal_blocks(csr.local, node_size, level.row_scale.data(),
                                                                       level.column_scale.data());
      const auto both = std::make_shared<DiagonalBlocks>(
          backend.block_diagonal->invert(blocks.pattern(), blocks.values.data(), node_size, Format::fp32));
      inverse = {both, &both->jacobi};
    });
  });
  return inverse;
}

struct LocalFactors {
  incomplete::Factorization factorization;
  std::optional<incomplete::Schwarz> block_jacobi;
};

/// ILU(0) or ICC(0) of each rank's part of the scaled matrix. Null if a rank has none.
std::shared_ptr<Preconditioner> factor_incompletely(const Level& level, const LevelFacts& facts) {
  Backend& backend = level.space.backend;
  const bool is_definite = facts.traits.is_symmetric && facts.traits.conjugates && !facts.has_constraints;
  const incomplete::Options options{
      .structure = {.node_size = facts.node_size,
                    .is_symmetric = is_definite,
                    .is_hermitian = is_definite,
                    .adds_diagonal = true},
      .shift = is_definite ? incomplete::Shift::positive_definite : incomplete::Shift::in_blocks,
      .shift_amount = 1,  // the magnitude of the scaled diagonal
      .zero_pivot = 1e-8,
      .format = Format::fp32};
  const auto factors = std::make_shared<LocalFactors>(LocalFactors{incomplete::Factorization(backend)});
  bool has_failed = false;
  level.a->read([&](const DistributedCsr& csr, const DistributedPlan&) {
    level.space.communicator.check_collectively([&] {
      const Buffer<Scalar> scaled(backend.runtime, csr.local.pattern.entries, "scaled matrix");
      backend.multigrid->scale(csr.local, level.row_scale.data(), level.column_scale.data(), scaled.data());
      has_failed = static_cast<bool>(
          factors->factorization.factor(BlockCsr::of_scalars({csr.local.pattern, scaled.data()}), options));
    });
  });
  if (level.space.communicator.any(has_failed)) return nullptr;
  return {factors, &factors->block_jacobi.emplace(level.space, std::vector{&factors->factorization}, nullptr, false)};
}

}  // namespace

void set_smoothers(Level& level, const Method& method, const LevelFacts& facts, InverseDiagonal::Request request,
                   double largest_eigenvalue, const std::function<double(Preconditioner*)>& estimate_with) {
  const auto sweeps = [&](const char* kind, const char* name, double length) {
    return Smoother{kind, text(method.degree, ' ', name, method.degree > 1 ? " sweeps" : " sweep"),
                    std::vector<Step>(method.degree, {.length = length})};
  };
  switch (method.smoother) {
    case SmootherKind::automatic:
    case SmootherKind::chebyshev:
      level.down = {
          "chebyshev", text("Chebyshev of degree ", method.degree),
          chebyshev_steps(method.degree, smoothed_from * largest_eigenvalue, smoothed_to * largest_eigenvalue)};
      break;
    case SmootherKind::ilu:
      if (const std::shared_ptr<Preconditioner> factors = factor_incompletely(level, facts)) {
        const double largest = facts.traits.is_symmetric ? estimate_with(factors.get()) : 1;
        level.down = sweeps("ilu", "ILU(0)", std::min(most_relaxed_eigenvalue / largest, 1.0));
        level.down.relaxation = factors;
        break;
      }
      [[fallthrough]];
    case SmootherKind::l1_jacobi:
      request.sums_rows = true;
      level.set_inverse_diagonal(InverseDiagonal::of(level, request)->for_smoother());
      level.down = sweeps("l1jacobi", "l1-Jacobi", l1_jacobi_step);
      break;
    case SmootherKind::block_jacobi:
      level.down = sweeps("blockjacobi", "block Jacobi", block_jacobi_step);
      level.down.relaxation = invert_diagonal_blocks(level, facts.node_size);
      break;
  }
  level.up = level.down;
}

}  // namespace mxp::multigrid
