#include <cmath>

#include "solve/report.hpp"
#include "solve/unicode.hpp"

namespace mxp::tool {
namespace {

std::string json_string(std::string_view content) {
  std::string escaped = "\"";
  for (const unsigned c : characters_of(content)) {
    if (c > 0xFFFF) {  // as a UTF-16 surrogate pair
      escaped += formatted("\\u%04x\\u%04x", 0xD800 + ((c - 0x10000) >> 10), 0xDC00 + (c & 0x3FF));
    } else if (c < ' ' || c > '~' || c == '"' || c == '\\') {
      escaped += formatted("\\u%04x", c);
    } else {
      escaped += static_cast<char>(c);
    }
  }
  return escaped + '"';
}

/// JSON has no Inf or NaN.
std::string json_number(std::optional<double> value) {
  return value && std::isfinite(*value) ? formatted("%.17g", *value) : "null";
}

const char* json_bool(bool value) { return value ? "true" : "false"; }

std::string json_of(const Comparison& comparison, const Trial& trial) {
  std::string members = text("\"solver\": ", json_string(trial.solver.name()),         //
                             ", \"plugin\": ", json_bool(trial.solver.uses_plugin()),  //
                             ", \"outcome\": ", json_string(name_of(trial.outcome)),   //
                             ", \"reason\": ", json_string(trial.reason));
  if (trial.outcome == Outcome::failed) return '{' + members + '}';
  members += text(", \"gpu\": ", json_bool(trial.ran_on_gpu));
  for (const auto& [phase, cost] : {std::pair{"set_up", trial.set_up}, {"solve", trial.solve}}) {
    members += text(", \"", phase, "_seconds\": ", json_number(cost.seconds),    //
                    ", \"", phase, "_messages\": ", json_number(cost.messages),  //
                    ", \"", phase, "_bytes\": ", json_number(cost.bytes),        //
                    ", \"", phase, "_collectives\": ", json_number(cost.collectives));
  }
  const std::pair<const char*, std::optional<double>> numbers[] = {
      {"iterations", trial.iterations},  {"tolerance", trial.tolerance},     {"residual", trial.residual},
      {"host_bytes", trial.memory.host}, {"gpu_bytes", trial.memory.device}, {"ratio", comparison.ratio_of(trial)}};
  for (const auto& [name, value] : numbers) members += text(", \"", name, "\": ", json_number(value));
  return '{' + members + '}';
}

std::string json_of(const Comparison& comparison) {
  const std::string start = text("{\"system\": ", json_string(comparison.name));
  if (!comparison.error.empty()) return text(start, ", \"error\": ", json_string(comparison.error), '}');
  std::string trials;
  for (const Trial& trial : comparison.trials)
    trials += text(trials.empty() ? "" : ",", "\n    ", json_of(comparison, trial));
  const Trial* winner = comparison.fastest();
  return text(start, ", \"rows\": ", comparison.traits.size, ", \"entries\": ", comparison.traits.entries,  //
              ", \"matrix_type\": ", json_string(comparison.matrix_type), ", \"ranks\": ", ranks(),         //
              ", \"block_size\": ", comparison.traits.block_size,                                           //
              ", \"near_null_vectors\": ", comparison.traits.near_null_vectors,                             //
              ", \"fastest\": ", winner ? json_string(winner->solver.name()) : "null", ", \"trials\": [", trials, "]}");
}

}  // namespace

std::string as_json(const std::vector<Comparison>& comparisons) {
  std::string items;
  for (const Comparison& comparison : comparisons) items += text(items.empty() ? "" : ",", "\n  ", json_of(comparison));
  return text('[', items, "\n]\n");
}

}  // namespace mxp::tool
