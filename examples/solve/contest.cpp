#include "solve/contest.hpp"

#include <algorithm>

namespace mxp::tool {

const Trial* Contest::twin_of(const Trial& trial) const {
  const auto is_twin = [&](const Trial& other) { return other.solver == trial.solver.twin(); };
  const auto twin = std::find_if(trials.begin(), trials.end(), is_twin);
  return trial.solver.uses_plugin() && twin != trials.end() ? &*twin : nullptr;
}

std::optional<double> Contest::ratio_of(const Trial& trial) const {
  const Trial* twin = twin_of(trial);
  if (!twin || !twin->claims_convergence() || !trial.claims_convergence()) return std::nullopt;
  return twin->seconds() / trial.seconds();
}

const Trial* Contest::fastest(std::optional<bool> uses_plugin) const {
  const Trial* best = nullptr;
  for (const Trial& trial : trials) {
    const bool competes = trial.is_accurate() && (!uses_plugin || *uses_plugin == trial.solver.uses_plugin());
    if (competes && (!best || trial.seconds() < best->seconds())) best = &trial;
  }
  return best;
}

}  // namespace mxp::tool
