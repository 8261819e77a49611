#include "solvers/multigrid/cycle/cycle.hpp"

#include <algorithm>
#include <cmath>

#include "api/error.hpp"
#include "api/multigrid.hpp"

namespace mxp::multigrid {

Cycle::Cycle(Hierarchy& hierarchy, Format work, const std::vector<Format>& formats) : work_(work) {
  const Level& finest = hierarchy.front();
  finest.space.communicator.check_collectively([&] {
    for (Level& level : hierarchy) {
      Stage& stage = stages_.emplace_back(Stage{level});
      for (Buffer<std::byte>* vector : {&stage.b, &stage.x, &stage.y}) *vector = make_vector(level.space);
      if (level.down.relaxation) stage.z = make_vector(level.space);
    }
    if (!finest.equilibration) return;
    equilibrated_scale_ = finest.space.make_vector("row scale");
    finest.space.kernels().combine(finest.space.size, nullptr, 1, finest.equilibration->data(), finest.row_scale.data(),
                                   equilibrated_scale_.data());
  });
  for (std::size_t k = 0; k < hierarchy.size(); ++k) store(k, formats[k]);
  residual_scale_ = (finest.equilibration ? equilibrated_scale_ : finest.row_scale).data();
  largest_scale_ = std::max(finest.space.norms(residual_scale_).infinity, std::numeric_limits<double>::min());
}

/// Never null, since a null term is zero.
Buffer<std::byte> Cycle::make_vector(const VectorSpace& space) const {
  return {space.backend.runtime, std::max<Size>(space.size, 1) * entry_bytes(work_), "cycle's vector"};
}

void Cycle::store(std::size_t depth, Format storage) {
  Stage& stage = stages_[depth];
  Level& level = stage.level;
  if (level.is_solved_directly) return level.rounded.reset();
  const Level* coarser = depth + 1 < stages_.size() ? &stages_[depth + 1].level : nullptr;
  const VectorSpace& space = level.space;
  for (auto* matrix : {&stage.a, &stage.interpolation, &stage.restriction}) matrix->reset();
  const bool uses_callback = level.down.callback || level.up.callback;
  if (coarser || !uses_callback) stage.a.emplace(level.round(storage, work_));
  if (!coarser && !uses_callback) return;

  space.communicator.check_collectively([&] {
    stage.inverse_row_scale = space.make_vector("inverse scale");
    stage.inverse_column_scale = space.make_vector("inverse scale");
    if (!uses_callback) return;
    stage.fp64_b = space.make_vector("smoother's vector");
    stage.fp64_x = space.make_vector("smoother's vector");
  });
  space.kernels().map(space.size, 1, Function::reciprocal_or_zero, level.row_scale.data(),
                      stage.inverse_row_scale.data());
  space.kernels().map(space.size, 1, Function::reciprocal_or_zero, level.column_scale.data(),
                      stage.inverse_column_scale.data());
  if (coarser) {
    stage.restriction.emplace(
        compress_source(*level.restriction, coarser->row_scale.data(), stage.inverse_row_scale.data(), storage, work_));
    stage.interpolation.emplace(compress_source(*level.interpolation, stage.inverse_column_scale.data(),
                                                coarser->column_scale.data(), storage, work_));
  }
  if (!uses_callback) stage.inverse_row_scale = {}, stage.inverse_column_scale = {};
}

void Cycle::apply(Input r, double factor, Output z) {
  Stage& finest = stages_.front();
  const Level& level = finest.level;
  VectorKernels& kernels = level.space.kernels();
  kernels.combine(level.space.size, nullptr, 1 / largest_scale_, residual_scale_, r, {finest.b.data(), work_});
  const Term x = visit(0, {});
  if (!x.x) return level.space.backend.runtime.zero(z.data, level.space.size * entry_bytes(z.format));
  kernels.combine(level.space.size, nullptr, factor * largest_scale_ * x.factor, level.column_scale.data(),
                  {x.x, work_}, z);
}

/// One cycle from this level down. An iterate is held as a factor times a vector, so a zero guess needs no kernel,
/// and nor does the first smoothing step from it, which gives a multiple of b.
Term Cycle::visit(std::size_t depth, Term x) {
  Stage& stage = stages_[depth];
  const Level& level = stage.level;
  if (level.is_solved_directly) {
    level.space.backend.multigrid->multiply_dense(static_cast<int>(level.space.size), level.dense_inverse.data(),
                                                  {stage.b.data(), work_}, stage.x.data());
    return stage.result = {1, stage.x.data()};
  }
  x = smooth(stage, level.down, x);
  if (depth + 1 == stages_.size()) return stage.result = x;

  // coarse b = R (b - A x)
  const void* residual = x.x ? stage.other_vector(x) : stage.b.data();
  if (x.x) stage.a->multiply({.x = x.x, .y = stage.other_vector(x), .addend = stage.b.data(), .factor = -x.factor});
  stage.restriction->multiply({.x = residual, .y = stages_[depth + 1].b.data()});

  Term error;
  for (int k = 0; k < level.coarse_cycles; ++k) error = visit(depth + 1, error);

  // x += P error
  if (error.x) {
    stage.interpolation->multiply({.x = error.x, .y = stage.other_vector(x), .factor = error.factor, .terms = {x}});
    x = {1, stage.other_vector(x)};
  }
  return stage.result = smooth(stage, level.up, x);
}

Term Cycle::smooth(Stage& stage, const Smoother& smoother, Term x) {
  if (smoother.callback) return smooth_by_callback(stage, smoother, x);
  if (smoother.relaxation) return smooth_by_relaxation(stage, smoother, x);
  Term last;
  for (const auto& [momentum, length] : smoother.steps) {
    const Term forcing{length, stage.b.data()};
    if (x.x) {
      stage.a->multiply({.x = x.x,
                         .y = stage.other_vector(x),
                         .factor = -length * x.factor,
                         .terms = {forcing, Term{(1 + momentum) * x.factor, x.x},
                                   Term{-momentum * last.factor, momentum != 0 ? last.x : nullptr}}});
    }
    last = std::exchange(x, x.x ? Term{1, stage.other_vector(x)} : forcing);
  }
  return x;
}

Term Cycle::smooth_by_relaxation(Stage& stage, const Smoother& smoother, Term x) {
  for (const Step& step : smoother.steps) {
    void* next = stage.other_vector(x);
    if (!x.x) {
      relax(*smoother.relaxation, work_, stage.b.data(), next);
      x = {step.length, next};
      continue;
    }
    stage.a->multiply({.x = x.x, .y = next, .addend = stage.b.data(), .factor = -x.factor});
    relax(*smoother.relaxation, work_, next, stage.z.data());
    stage.level.space.backend.multigrid->add(stage.level.space.size, x, {step.length, stage.z.data()}, {next, work_});
    x = {1, next};
  }
  return x;
}

Term Cycle::smooth_by_callback(Stage& stage, const Smoother& smoother, Term x) {
  const VectorSpace& space = stage.level.space;
  Scalar *fp64_b = stage.fp64_b.data(), *fp64_x = stage.fp64_x.data();
  space.kernels().combine(space.size, nullptr, 1, stage.inverse_row_scale.data(), {stage.b.data(), work_}, fp64_b);
  if (x.x) {
    space.kernels().combine(space.size, nullptr, x.factor, stage.level.column_scale.data(), {x.x, work_}, fp64_x);
  } else {
    stage.fp64_x.zero();
  }
  smoother.callback(fp64_b, fp64_x);
  space.kernels().combine(space.size, nullptr, 1, stage.inverse_column_scale.data(), fp64_x, {stage.x.data(), work_});
  return {1, stage.x.data()};
}

/// Leaves b - A x in the finest level's other vector, and returns its norm over that of b.
double Cycle::reduce_residual(Term x) {
  Stage& finest = stages_.front();
  if (!x.x || !finest.a) return 0;
  const Term b{1, finest.b.data()}, r{1, finest.other_vector(x)};
  finest.a->multiply({.x = x.x, .y = finest.other_vector(x), .addend = b.x, .factor = -x.factor});
  const double before = dot_product(finest.level.space, work_, b, b);
  return before == 0 ? 0 : std::sqrt(dot_product(finest.level.space, work_, r, r) / before);
}

/// Two steps of the power method, from noise.
Cycle::Gains Cycle::measure_gains() {
  Stage& finest = stages_.front();
  const VectorSpace& space = finest.level.space;
  const auto norm_of = [&](const Stage& stage, Term x) {
    return std::sqrt(dot_product(stage.level.space, work_, x, x));
  };

  space.fill_with_noise({finest.b.data(), work_});
  const Term smooth_noise = visit(0, {});
  Gains gains{.first_reduction = reduce_residual(smooth_noise)};
  const double norm = norm_of(finest, smooth_noise);
  if (norm > 0) space.kernels().scale(space.size, 1 / norm, {smooth_noise.x, work_}, {finest.b.data(), work_});
  visit(0, {});

  gains.is_negative = dot_product(space, work_, {1, finest.b.data()}, finest.result) < 0;
  for (const Stage& stage : stages_) {
    const double before = norm_of(stage, {1, stage.b.data()});
    gains.magnitudes.push_back(before == 0 ? 0 : norm_of(stage, stage.result) / before);
  }
  return gains;
}

/// The first residual is in the range of A, so that a null space does not pass for slow convergence.
double Cycle::measure_convergence() {
  constexpr int cycles = 10, counted = 4;
  Stage& finest = stages_.front();
  const VectorSpace& space = finest.level.space;
  if (!finest.a) return 0;
  space.fill_with_noise({finest.x.data(), work_});
  finest.a->multiply({.x = finest.x.data(), .y = finest.b.data()});
  double product = 1;
  for (int k = 0; k < cycles; ++k) {
    const Term x = visit(0, {});
    const double reduction = reduce_residual(x);
    if (reduction == 0 || !std::isfinite(reduction)) return reduction == 0 ? 0 : HUGE_VAL;
    space.kernels().scale(space.size, 1 / reduction, {finest.other_vector(x), work_}, {finest.b.data(), work_});
    if (k >= cycles - counted) product *= reduction;
  }
  return std::pow(product, 1.0 / counted);
}

bool Cycle::is_recordable() const {
  return std::none_of(stages_.begin(), stages_.end(), [](const Stage& stage) {
    return stage.level.space.communicator.size() > 1 || stage.level.down.callback || stage.level.up.callback ||
           (stage.level.down.relaxation && !stage.level.down.relaxation->is_recordable());
  });
}

Report Cycle::describe(int level) const {
  const Stage& stage = stages_[level];
  Report report;
  if (stage.level.is_solved_directly) {
    report.say(stage.level.nullity ? text("dense pseudo-inverse in fp64, nullity ", stage.level.nullity)
                                   : "dense inverse in fp64");
    report.set("smoother", "inverse");
    report.set("nullity", stage.level.nullity);
    return report;
  }
  const Smoother &down = stage.level.down, &up = stage.level.up;
  report.say(down.name, up.name.empty() || up.name == down.name ? "" : ", then " + up.name,
             stage.level.coarse_cycles > 1 ? text("; ", stage.level.coarse_cycles, " coarse cycles") : "",
             stage.a ? "; " + report.quote(stage.a->describe()) : "");
  report.set("smoother", down.kind);
  if (!down.callback) report.set("steps", down.steps.size());
  if (stage.level.coarsening) report.set("coarsening", stage.level.coarsening);
  report.set("coarse_cycles", stage.level.coarse_cycles);
  return report;
}

}  // namespace mxp::multigrid
