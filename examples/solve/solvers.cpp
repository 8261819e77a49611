#include "solve/solvers.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace mxp::tool {
namespace {

/// Above this, a sparse factorization of a 3D problem takes longer than anyone waits for a comparison.
constexpr std::int64_t largest_factored = 30000;

constexpr const char* preset_option = "-preset";

bool names_plugin(const std::string& word) { return word.find("mxp") != std::string::npos; }
bool names_plugin(const Options::value_type& option) {
  return names_plugin(option.first) || (option.first.ends_with("_type") && names_plugin(option.second.value_or("")));
}

bool is_factorization(const std::string& pc) {
  return pc == "lu" || pc == "cholesky" || pc == "mxplu" || pc == "mxpcholesky";
}

bool is_option_name(const std::string& word) {
  PetscBool is_name = PETSC_FALSE;
  call(PetscOptionsValidKey(word.c_str(), &is_name));
  return is_name;
}

/// PETSc's default preconditioners, under Krylov methods with this prefix.
std::vector<Solver> with_incomplete_factors(const std::string& prefix, const Traits& system) {
  const bool is_serial = ranks() == 1;
  const char* ilu = is_serial ? "ilu" : "bjacobi";
  if (!system.may_be_definite) return {{prefix + "gmres", ilu}, {prefix + "bcgs", ilu}};
  if (system.is_only_hermitian()) return {{prefix + "cg", ilu}};  // whose factors are then ICC's
  return {is_serial ? Solver{prefix + "cg", "icc"} : Solver{prefix + "cg", "bjacobi", {{"-sub_pc_type", "icc"}}}};
}

bool is_worth_factoring(const Traits& system) { return system.size <= largest_factored && !system.is_singular; }

/// The plugin's solvers for such a system, the likeliest first.
std::vector<Solver> fitting_plugin_solvers(const Traits& system) {
  if (system.is_dense && system.may_be_definite) return {{"mxpir", "mxplu"}, {"mxpir", "mxpcholesky"}};
  if (system.is_dense) return {{"mxpir", "mxplu"}};
  std::vector<Solver> solvers{{"mxpgmres", "jacobi"}, {"mxpbcgs", "jacobi"}, {"mxpgmres", "mxpamg"}};
  if (system.may_be_definite) solvers = {{"mxpcg", "jacobi"}, {"mxpcg", "mxpamg"}};
  std::ranges::copy(with_incomplete_factors("mxp", system), std::back_inserter(solvers));
  if (is_worth_factoring(system)) solvers.push_back({"preonly", system.may_be_definite ? "mxpcholesky" : "mxplu"});
  if (is_worth_factoring(system) && system.is_symmetric && !system.is_hermitian)
    solvers.push_back({"preonly", "mxpcholesky"});
  return solvers;
}

/// BoomerAMG's defaults, Falgout coarsening with classical interpolation, are several times too slow in 3D. These are
/// the settings that hypre's manual recommends there.
Options hypre_preset(const std::string& name) {
  using Settings = std::vector<std::pair<const char*, const char*>>;
  static const std::map<std::string, Settings> presets{
      {"hmis", {}},
      {"aggressive", {{"agg_nl", "1"}}},
      {"nodal", {{"nodal_coarsen", "6"}, {"vec_interp_variant", "3"}}}};  // interpolates the near null space
  const auto preset = presets.find(name);
  if (preset == presets.end()) throw Error(Error::Kind::invalid, preset_option, " is hmis, aggressive or nodal");
  const Settings common{
      {"coarsen_type", "HMIS"}, {"interp_type", "ext+i"}, {"P_max", "4"}, {"strong_threshold", "0.5"}};
  Options options;
  for (const Settings& settings : {common, preset->second}) {
    for (const auto& [key, value] : settings) options[text("-pc_hypre_boomeramg_", key)] = value;
  }
  return options;
}

std::vector<Solver> hypre_solvers(const Traits& system) {
  std::vector<Solver> solvers;
  if (!PetscDefined(HAVE_HYPRE)) return solvers;
  for (const std::string preset : {"hmis", "aggressive", "nodal"}) {
    if (preset == "nodal" && (system.near_null_vectors == 0 || system.block_size == 1)) continue;
    solvers.push_back({system.may_be_definite ? "cg" : "gmres", "hypre", {{preset_option, preset}}});
  }
  return solvers;
}

/// What else a user of PETSc would try. One of these often wins on a small matrix.
std::vector<Solver> other_native_solvers(const Traits& system) {
  if (system.is_dense) return {};
  std::vector<Solver> others = hypre_solvers(system);
  if (is_worth_factoring(system) && system.is_only_hermitian()) others.push_back({"preonly", "lu"});
  if (is_worth_factoring(system) && PetscDefined(HAVE_MUMPS)) {
    others.push_back({"preonly",
                      system.may_be_definite && system.is_symmetric ? "cholesky" : "lu",
                      {{"-pc_factor_mat_solver_type", "mumps"}}});
  }
  return others;
}

Solver completed(Solver solver, const Traits& system) {
  const Solver likeliest = fitting_plugin_solvers(system).front();
  if (solver.ksp.empty() && is_factorization(solver.pc)) solver.ksp = names_plugin(solver.pc) ? "mxpir" : "preonly";
  if (solver.ksp.empty()) solver.ksp = likeliest.ksp;
  if (solver.pc.empty()) solver.pc = likeliest.pc;
  return solver;
}

}  // namespace

Solver Solver::parse(const std::string& words) {
  std::istringstream stream(words);
  const std::vector<std::string> list(std::istream_iterator<std::string>(stream), {});
  const auto refuse = [&] {
    throw Error(Error::Kind::invalid, "a solver is a KSP type, a PC type and then options, as in 'mxpcg jacobi ",
                "-ksp_rtol 1e-8', not '", words, "'");
  };
  if (list.size() < 2 || is_option_name(list[0]) || is_option_name(list[1])) refuse();
  Solver solver{list[0], list[1]};
  for (std::size_t i = 2; i < list.size(); ++i) {
    if (!is_option_name(list[i])) refuse();
    std::optional<std::string>& value = solver.more[list[i]];
    value = i + 1 < list.size() && !is_option_name(list[i + 1]) ? list[++i] : "";
  }
  return solver;
}

std::string Solver::name() const { return ksp + ' ' + pc + command_line(more); }

Options Solver::options(const System& system) const {
  Options all = more;
  if (pc == "hypre" && all.contains(preset_option)) {
    for (const auto& setting : hypre_preset(*all.extract(preset_option).mapped())) {
      if (!find_option(setting.first)) all.insert(setting);
    }
  }
  all["-ksp_type"] = ksp;
  all["-pc_type"] = pc;
  const bool has_choice = ksp != "preonly" && ksp != "minres" && ksp != "symmlq";
  if (has_choice && !find_option("-ksp_norm_type")) all.emplace("-ksp_norm_type", "unpreconditioned");
  if ((pc != "lu" && pc != "cholesky") || uses_plugin()) return all;

  const bool is_dense = system.traits().is_dense;
  if (!is_dense && (ranks() == 1 || PetscDefined(HAVE_MUMPS))) return all;
  if (ranks() == 1) {
    // Otherwise PETSc copies the matrix through the host, which takes far longer than cuSOLVER does.
    if (system.is_on_device()) all.emplace("-pc_factor_in_place", "");
  } else if (is_dense && PetscDefined(HAVE_SCALAPACK) && !system.is_on_device()) {
    all.emplace("-pc_factor_mat_solver_type", "scalapack");
  } else if (!all.contains("-pc_factor_mat_solver_type")) {  // PETSc's default would be the plugin
    all["-pc_type"] = "redundant";
    all["-redundant_pc_type"] = pc;
  }
  return all;
}

bool Solver::uses_plugin() const { return counterpart() != *this; }

Solver Solver::counterpart() const {
  const auto native = [](const std::string& type) {
    if (type == "mxpamg") return std::string("gamg");
    if (type == "mxpchebyshev") return std::string("jacobi");
    return type.starts_with("mxp") ? type.substr(3) : type;
  };
  Solver counterpart{ksp != "mxpir" ? native(ksp) : is_factorization(pc) ? "preonly" : "fgmres", native(pc), more};
  std::erase_if(counterpart.more, [](const auto& option) { return names_plugin(option); });
  if ((pc == "mxpilu" || pc == "mxpicc") && ranks() > 1) {
    counterpart.more["-sub_pc_type"] = std::exchange(counterpart.pc, "bjacobi");
  }
  return counterpart;
}

std::string command_line(const Options& options) {
  std::string line;
  for (const auto& [name, value] : options) {
    if (value) line += ' ' + name + (value->empty() ? "" : ' ' + *value);
  }
  return line;
}

std::vector<Solver> choose_solvers(const std::vector<Solver>& named, const Traits& system, bool compare) {
  std::vector<Solver> wanted = named;
  if (named.empty()) {
    wanted = fitting_plugin_solvers(system);
    if (!compare) wanted.resize(1);
  }
  std::vector<Solver> chosen;
  const auto add = [&](const Solver& solver) {
    if (std::find(chosen.begin(), chosen.end(), solver) == chosen.end()) chosen.push_back(solver);
  };
  for (const Solver& partial : wanted) {
    const Solver solver = completed(partial, system);
    if (compare) add(solver.counterpart());
    add(solver);
  }
  if (compare && named.empty()) {
    for (const Solver& other : other_native_solvers(system)) add(other);
  }
  return chosen;
}

}  // namespace mxp::tool
