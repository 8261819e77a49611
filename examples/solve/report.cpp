#include "solve/report.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdarg>
#include <filesystem>

#include "petscmxp.h"

namespace mxp::tool {
namespace {

std::string outcome_of(const Trial& trial) {
  if (trial.outcome == Outcome::diverged) return trial.reason;
  return name_of(trial.outcome);
}

std::string ratio_cell(const Comparison& comparison, const Trial& trial) {
  const std::optional<double> ratio = comparison.ratio_of(trial);
  return ratio ? formatted("%.2fx", *ratio) : "-";
}

std::string plugin_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&PetscMxpInitializePackage), &library);
  return std::filesystem::weakly_canonical(library.dli_fname);
}

std::string options_to_paste(const Comparison& comparison, const Trial& trial) {
  Options options = trial.options;
  options.erase("-ksp_type");
  options.erase("-pc_type");
  if (!comparison.requested_type.empty()) options["-mat_type"] = comparison.requested_type;
  if (trial.solver.ksp != "preonly") options.emplace("-ksp_rtol", text(trial.tolerance));
  return text(trial.solver.uses_plugin() ? "-dll_append " + plugin_path() + ' ' : "", "-ksp_type ", trial.solver.ksp,
              " -pc_type ", trial.options.at("-pc_type").value_or(""), command_line(options));
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// How one of the plugin's solvers did against its counterpart, over many systems.
struct Tally {
  std::vector<double> iteration_ratios, time_ratios;
  std::string plugin_only, native_only, false_claims;
  int neither = 0;

  void add(const std::string& system, const Trial& trial, const Trial& counterpart) {
    if (trial.claims_convergence() && trial.outcome > Outcome::at_attainable_accuracy) false_claims += ' ' + system;
    if (trial.is_accurate() && counterpart.is_accurate()) {
      iteration_ratios.push_back(std::max<double>(trial.iterations, 1) / std::max<double>(counterpart.iterations, 1));
      time_ratios.push_back(counterpart.seconds() / trial.seconds());
    } else if (trial.is_accurate() || counterpart.is_accurate()) {
      (trial.is_accurate() ? plugin_only : native_only) += ' ' + system;
    } else {
      ++neither;
    }
  }

  std::string lines() const {
    std::string both = text("  both converge:         ", time_ratios.size());
    if (!time_ratios.empty()) {
      const auto slower = std::count_if(time_ratios.begin(), time_ratios.end(), [](double ratio) { return ratio < 1; });
      both += formatted("; median %.2fx the iterations and %.2fx the speed; slower on %td", median(iteration_ratios),
                        median(time_ratios), slower);
    }
    const auto list = [](const std::string& names) { return names.empty() ? " none" : names; };
    return text(both, "\n  neither converges:     ", neither, "\n  only the plugin:      ", list(plugin_only),
                "\n  only native PETSc:    ", list(native_only), "\n  plugin's false claims:", list(false_claims),
                '\n');
  }
};

}  // namespace

std::string formatted(const char* format, ...) {
  std::va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  std::string result(std::vsnprintf(nullptr, 0, format, arguments), '\0');
  std::vsnprintf(result.data(), result.size() + 1, format, again);
  va_end(again);
  va_end(arguments);
  return result;
}

const char* name_of(Outcome outcome) {
  constexpr const char* names[] = {"converged", "floor", "near", "INACCURATE", "diverged", "error"};
  return names[static_cast<int>(outcome)];
}

std::string table_heading(const Comparison& comparison, int width) {
  return text(comparison.name, ": ", comparison.traits.size, " rows, ", comparison.traits.entries, " entries, ",
              comparison.matrix_type,
              comparison.traits.block_size > 1 ? text(", block size ", comparison.traits.block_size) : "",
              comparison.traits.near_null_vectors > 0
                  ? text(", ", comparison.traits.near_null_vectors, " near null vectors")
                  : "",
              ", ", ranks(), ranks() == 1 ? " rank\n" : " ranks\n",
              formatted("%-*s  on   set-up s   solve s    its  residual  host MB  GPU MB    ratio  outcome\n", width,
                        "solver"));
}

std::string table_row(const Comparison& comparison, const Trial& trial, int width) {
  const std::string name = formatted("%-*s  ", width, trial.solver.name().c_str());
  if (trial.outcome == Outcome::failed)
    return name + "error: " + trial.reason.substr(0, trial.reason.find('\n')) + '\n';
  return name + formatted("%s %9.4f %9.4f %6lld %9.2e %8.0f %7.0f %8s  %s\n", trial.ran_on_gpu ? "GPU" : "CPU",
                          trial.set_up.seconds, trial.solve.seconds, static_cast<long long>(trial.iterations),
                          trial.residual, trial.memory.host / 1e6, trial.memory.device / 1e6,
                          ratio_cell(comparison, trial).c_str(), outcome_of(trial).c_str());
}

std::string caveat(const Comparison& comparison) {
  const Traits& system = comparison.traits;
  const int unknowns = system.block_size > 1 ? system.block_size : system.apparent_block_size;
  const auto is_multigrid = [](const Trial& trial) {
    return trial.solver.pc.ends_with("amg") || trial.solver.pc == "hypre";
  };
  if (unknowns == 1 || system.near_null_vectors > 0 || std::ranges::none_of(comparison.trials, is_multigrid)) return {};
  return text("The matrix ", system.block_size > 1 ? "has " : "seems to have ", unknowns,
              " unknowns at each node, and multigrid had no near null space. For elasticity that costs several times "
              "the iterations; give -coordinates or -near_null_space.\n");
}

std::string conclusion(const Comparison& comparison) {
  const Trial* winner = comparison.fastest();
  if (!winner) return "No solver reached the tolerance.\n";
  const bool is_plugin = winner->solver.uses_plugin();
  std::string lines = text(is_plugin ? "The plugin" : "Native PETSc", " is fastest, with ", winner->solver.name());
  if (const Trial* other = comparison.fastest(!is_plugin)) {
    lines += formatted(": %.2fx as fast as %s %s, set-up counted", other->seconds() / winner->seconds(),
                       is_plugin ? "native" : "the plugin's", other->solver.name().c_str());
    if (winner->ran_on_gpu && !other->ran_on_gpu && is_plugin) {
      lines += ".\nThat is a GPU against a CPU; with a CUDA PETSc, -mat_type puts both on the GPU";
    }
  }
  return text(lines, ".\nOptions: ", options_to_paste(comparison, *winner), '\n');
}

std::string summary(const std::vector<Comparison>& comparisons) {
  int system_width = 6, solver_width = 6;
  for (const Comparison& comparison : comparisons) {
    system_width = std::max<int>(system_width, comparison.name.size());
    for (const Trial& trial : comparison.trials) {
      if (comparison.counterpart_of(trial)) solver_width = std::max<int>(solver_width, trial.solver.name().size());
    }
  }
  const auto cells = [](const Trial& trial) {
    if (trial.outcome == Outcome::failed) return formatted("%6s | %8s | %-14s", "-", "-", "error");
    const std::string outcome = outcome_of(trial);
    return formatted("%6lld | %8.1e | %-14s", static_cast<long long>(trial.iterations), trial.residual,
                     outcome.c_str() + (outcome.starts_with("DIVERGED_") ? 9 : 0));
  };
  std::string rows;
  std::map<std::string, Tally> tallies;
  for (const Comparison& comparison : comparisons) {
    for (const Trial& trial : comparison.trials) {
      const Trial* counterpart = comparison.counterpart_of(trial);
      if (!counterpart) continue;
      rows += formatted("| %-*s | %-*s | %s | %s | %7s |\n", system_width, comparison.name.c_str(), solver_width,
                        trial.solver.name().c_str(), cells(trial).c_str(), cells(*counterpart).c_str(),
                        ratio_cell(comparison, trial).c_str());
      tallies[trial.solver.name() + " against " + counterpart->solver.name()].add(comparison.name, trial, *counterpart);
    }
  }
  if (rows.empty()) return {};

  std::string lines =
      formatted("| %-*s | %-*s |    its | residual | plugin         |    its | residual | native         |   ratio |\n",
                system_width, "system", solver_width, "solver");
  std::string rule = lines;
  std::replace_if(
      rule.begin(), rule.end(), [](char c) { return c != '|' && c != '\n'; }, '-');
  lines += rule + rows;
  for (const auto& [pair, tally] : tallies) lines += text('\n', pair, '\n', tally.lines());
  return lines;
}

}  // namespace mxp::tool
