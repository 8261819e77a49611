#include "module/incomplete.hpp"

#include <array>

#include "api/error.hpp"
#include "dispatch/incomplete.hpp"
#include "module/incomplete_analysis.hpp"
#include "portable/incomplete/numeric.hpp"

namespace mxp::module {
namespace {

namespace steps = portable::incomplete;

/// What the rounded copies of the factors, or of their transposes, have in common.
struct SlicedFactors {
  steps::Graph transpose;
  steps::GraphView graph;
  steps::SlicedTriangle lower, upper;
};

class ExactFactors final : public IncompleteFactors {
 public:
  ExactFactors(Backend& backend, const BlockPattern& pattern, const IncompleteStructure& structure)
      : runtime(backend.runtime),
        analysis(backend, pattern, structure),
        is_symmetric_(structure.is_symmetric),
        is_hermitian_(structure.is_hermitian),
        entries_of_a_(pattern.entries) {
    if (dispatch::choose_triangular_kernels(backend.device, backend.settings).specialized) {
      specialized = specialize_incomplete(backend);
    }
    if (analysis.summary.solve != TriangularSolve::sweeps) analysis.summary.family = specialized.family;
    if (analysis.summary.row_without_diagonal >= 0) return;
    const char* label = "incomplete factors in fp64";
    values = {runtime, analysis.summary.entries + triangular::spare_entries, label};
    runtime.zero(values.data() + analysis.summary.entries, triangular::spare_entries * sizeof(Scalar));
    inverses = {runtime, rows() * node_size(), label};
    scales = {runtime, rows(), label};
    inputs = steps::pick(runtime, analysis.rows, analysis.schedule.node_at);
    if (structure.row_order != structure.column_order) {
      outputs = steps::pick(runtime, analysis.columns, analysis.schedule.node_at);
    }
  }

  IncompleteSummary summary() const override { return analysis.summary; }

  std::int32_t factor(const BlockCsr& a, Real shift, const PivotRule& rule) override {
    const triangular::Elimination job = elimination(a, shift, rule);
    const std::int32_t node =
        specialized.eliminate ? specialized.eliminate(job) : steps::eliminate(runtime, job, analysis.schedule);
    if (node >= 0) return (job.node_of_a ? read_back(runtime, job.node_of_a + node) : node) * node_size();
    unit = steps::find_scales(runtime, inverses.data(), analysis.graph.nodes, node_size(), scales.data());
    return -1;
  }

  Real shift_to_dominance(const BlockCsr& a) override {
    return steps::shift_to_dominance(runtime, elimination(a, 0, {}));
  }

  std::unique_ptr<RoundedFactors> make_rounded(Format storage, bool transposed) override;

  int node_size() const { return analysis.summary.node_size; }
  Size rows() const { return Size{analysis.graph.nodes} * node_size(); }

  Runtime& runtime;
  IncompleteAnalysis analysis;
  triangular::Specializations specialized;
  Buffer<Scalar> values, inverses;
  Buffer<float> scales;
  Real unit = 1;
  Buffer<std::int32_t> inputs, outputs;  ///< the second is empty if they are the same

 private:
  triangular::Elimination elimination(const BlockCsr& a, Real shift, const PivotRule& rule) const {
    if (a.pattern.rows != rows() || a.pattern.entries != entries_of_a_ || values.empty()) {
      throw Error(Error::Kind::invalid, "Incomplete factors need the pattern that was analyzed, with its diagonal");
    }
    return {analysis.graph.view(), node_size(),    analysis.rows.data(), is_symmetric_, is_hermitian_, a, shift, rule,
            values.data(),         inverses.data()};
  }

  SlicedFactors slice(bool transposed) const {
    SlicedFactors sliced{.graph = analysis.graph.view()};
    if (transposed) {
      sliced.graph.sources = nullptr;
      sliced.transpose = steps::rearrange(runtime, sliced.graph, {steps::Rearrangement::Entries::transposed});
      steps::find_diagonals(runtime, sliced.transpose);
      sliced.graph = sliced.transpose.view();
    }
    sliced.lower = steps::slice_triangle(runtime, sliced.graph, analysis.schedule, false);
    sliced.upper = steps::slice_triangle(runtime, sliced.graph, analysis.schedule, true);
    return sliced;
  }

  bool is_symmetric_, is_hermitian_;
  Size entries_of_a_;
  std::array<std::optional<SlicedFactors>, 2> sliced_;
};

class RoundedCopy final : public RoundedFactors {
 public:
  RoundedCopy(const ExactFactors& exact, const SlicedFactors& sliced, Format storage, bool transposed)
      : exact_(exact), runtime_(exact.runtime), sliced_(sliced), transposed_(transposed) {
    const steps::Schedule& schedule = exact.analysis.schedule;
    const Size size = exact.node_size(), width = size * schedule.lanes, rows = width * schedule.slices;
    const auto make = [&](Size count, Format format) {
      Buffer<std::byte> array(runtime_, (count + triangular::slack) * encoding_of(format).bits / 8,
                              "incomplete factors");
      const std::size_t used = count * encoding_of(format).bits / 8;
      runtime_.zero(array.data() + used, array.bytes() - used);
      return array;
    };
    lower_ = make(scalar_parts * sliced.lower.steps * size * width, storage);
    upper_ = make(scalar_parts * sliced.upper.steps * size * width, storage);
    inverses_ = make(scalar_parts * rows * size, storage == Format::fp64 ? storage : Format::fp32);
    scales_ = make(rows, Format::fp32);
    y_ = {runtime_, rows, "work vectors of incomplete factors"};
    x_ = {runtime_, rows, "work vectors of incomplete factors"};
    if (uses_sweeps()) spare_ = {runtime_, rows, "work vectors of incomplete factors"};
    steps::set_bits(runtime_, y_);

    factors_ = {exact.node_size(),
                schedule.lanes,
                schedule.slices,
                schedule.levels(),
                storage,
                sliced.lower.with_values(lower_.data()),
                sliced.upper.with_values(upper_.data()),
                inverses_.data(),
                reinterpret_cast<float*>(scales_.data()),
                exact.inputs.data(),
                exact.outputs.empty() ? exact.inputs.data() : exact.outputs.data()};
    if (transposed) std::swap(factors_.inputs, factors_.outputs);
  }

  void refresh() override {
    unit_ = exact_.unit;
    const triangular::Rounding job{sliced_.graph,
                                   transposed_,
                                   exact_.values.data(),
                                   exact_.inverses.data(),
                                   exact_.scales.data(),
                                   unit_,
                                   exact_.analysis.schedule.node_at.data(),
                                   factors_};
    growth_ = exact_.specialized.round ? exact_.specialized.round(job) : steps::round_factors(runtime_, job);
  }

  Real amplification() override {
    const Buffer<Scalar> r(runtime_, exact_.rows(), "trial vector"), z(runtime_, exact_.rows(), "trial vector");
    steps::make_trial_vector(runtime_, factors_, r.data());
    solve(r.data(), 1 / unit_, Format::fp32, z.data());
    return Real{growth_.in_triangles} * growth_.in_diagonal * steps::gain_of_trial(runtime_, factors_, z.data());
  }

  void solve(Input r, Real factor, Format work, void* z) override {
    if (factors_.slices == 0) return;
    const triangular::Solve job{factors_,  work,     r.format == Format::fp32, r.data, z, factor * unit_,
                                y_.data(), x_.data()};
    if (uses_sweeps()) return steps::solve_by_sweeps(runtime_, job, dispatch::triangular_sweeps, spare_.data());
    if (exact_.specialized.solve) return exact_.specialized.solve(job);
    steps::solve_by_level(runtime_, job, exact_.analysis.schedule);
  }

  Size bytes() const override {
    return lower_.size() + upper_.size() + inverses_.size() + scales_.size() + sliced_.lower.bytes() +
           sliced_.upper.bytes();
  }

 private:
  bool uses_sweeps() const { return exact_.analysis.summary.solve == TriangularSolve::sweeps; }

  const ExactFactors& exact_;
  Runtime& runtime_;
  const SlicedFactors& sliced_;
  bool transposed_;
  Buffer<std::byte> lower_, upper_, inverses_, scales_;
  Buffer<Scalar> y_, x_, spare_;
  triangular::Factors factors_;
  Real unit_ = 1;
  triangular::Growth growth_;
};

std::unique_ptr<RoundedFactors> ExactFactors::make_rounded(Format storage, bool transposed) {
  if (storage != Format::fp16 && storage != Format::fp32 && storage != Format::fp64) {
    throw Error(Error::Kind::unsupported, "incomplete factors are stored in fp16, fp32 or fp64, not ",
                name_of(storage));
  }
  std::optional<SlicedFactors>& sliced = sliced_[transposed];
  if (!sliced) sliced = slice(transposed);
  return std::make_unique<RoundedCopy>(*this, *sliced, storage, transposed);
}

class TriangularKernels final : public IncompleteKernels {
 public:
  explicit TriangularKernels(Backend& backend) : backend_(backend) {}

  std::unique_ptr<IncompleteFactors> analyze(const BlockPattern& pattern,
                                             const IncompleteStructure& structure) override {
    return std::make_unique<ExactFactors>(backend_, pattern, structure);
  }

 private:
  Backend& backend_;
};

}  // namespace

std::shared_ptr<IncompleteKernels> make_incomplete_kernels(Backend& backend) {
  return std::make_shared<TriangularKernels>(backend);
}

}  // namespace mxp::module
