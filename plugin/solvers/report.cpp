#include "solvers/report.hpp"

#include "api/sparse.hpp"

namespace mxp {

void Report::add(const Report& part, const std::string& prefix) {
  lines.insert(lines.end(), part.lines.begin(), part.lines.end());
  fallbacks.insert(fallbacks.end(), part.fallbacks.begin(), part.fallbacks.end());
  for (const auto& [key, value] : part.properties) properties[prefix + key] = value;
}

std::string Report::quote(const Report& part, const std::string& prefix) {
  for (const auto& [key, value] : part.properties) properties[prefix + key] = value;
  return part.lines.at(0);
}

Report describe_matrix(const SparseMatrix& matrix) {
  const SparseSummary summary = matrix.summary();
  return {{matrix.describe()},
          {{"format", name_of(summary.storage)},
           {"vectors", name_of(summary.work)},
           {"kernels", name_of(summary.kernel.family)},
           {"fetch", name_of(summary.kernel.fetch)},
           {"column_blocks", std::to_string(summary.indices.column_blocks)},
           {"reordered", std::to_string(summary.indices.is_reordered)},
           {"value_table", std::to_string(summary.has_value_table)},
           {"diagonals", std::to_string(summary.indices.diagonals)},
           {"diagonals_read", std::to_string(summary.indices.diagonals_read)}}};
}

Report describe_transfer(const Device& device, bool is_gpu_aware) {
  if (!device.is_gpu) return {{"host memory"}, {{"transfer", "host"}}};
  if (is_gpu_aware) return {{"GPU-aware MPI"}, {{"transfer", "gpu"}}};
  return {{"pinned host memory"}, {{"transfer", "pinned"}}};
}

}  // namespace mxp
