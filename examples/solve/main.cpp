// petscmxp-solve: solves a system from a file or a named problem, and compares the plugin with native PETSc.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "files/files.hpp"
#include "petscmxp.h"
#include "solve/report.hpp"

namespace mxp::tool {
namespace {

constexpr const char* help = R"(Solves linear systems with petsc-mxp, and compares it with native PETSc.

  petscmxp-solve -f A.mtx -compare
  petscmxp-solve -problem diffusion7:100 -solvers "mxpcg jacobi; cg gamg" -compare

  -f PATH,...         Matrix Market or PETSc binary files, gzipped or not, or folders of them
  -problem NAME,...   sparse, on a grid of size^3: diffusion7 diffusion27 neumann convection
                      dense: gauss rowscaled dominant graded matern bie
                      with a complex PETSc also helmholtz and magnetic (sparse), and scattering (dense)
  -size N             of the problems; NAME:N sets that of one (64 if sparse, 2048 if dense)
  -cond C             the condition number of graded (1e4)
  -seed N             of the random numbers (0)
  -rhs FILE           the right-hand side (the one in the matrix's file, or else A times a random vector)
  -coordinates FILE   of the nodes of an elastic body, which give multigrid the rigid-body modes
  -near_null_space FILE   other vectors for multigrid, one in each column
  -block_size N       the unknowns of a node (what the files say, or else 1)
  -mat_type TYPE      such as aijcusparse or densecuda (aij or dense)
  -solvers "A; B"     each a KSP type, a PC type and options of its own; -ksp_type and -pc_type name one too
  -compare            also runs each solver's native counterpart; with no solver named, all that suit the matrix
  -repeat N           reports the median of N runs (1)
  -warm_up BOOL       runs a few untimed iterations on another KSP first (true)
  -refresh            times a KSP's second solve, after new values in the same pattern; also a solver's own option
  -solution FILE      writes the fastest accurate solver's x, in Matrix Market format
  -json FILE          writes the results
  -plot FILE          draws residual against time, in SVG

PETSc's other options reach every solver; -ksp_rtol is 1e-10 here.
With -ksp_type or -pc_type, -help lists that type's options.
Exit status: 0 if every system was solved, 1 if one was not, 2 for bad input.
)";

enum Status { solved, unsolved, bad_input };

/// Shows what is running, on a terminal, until the next line replaces it.
void show_progress(const std::string& activity) {
  static const bool is_quiet = !isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO);
  if (rank() == 0 && !is_quiet) std::fprintf(stderr, "\r\033[K%s\r", activity.c_str());
}

void run_solvers(Comparison& comparison, const System& system, const Request& request) {
  comparison.traits = system.traits();
  comparison.matrix_type = system.matrix_type();
  const std::vector<Solver> solvers = choose_solvers(request.solvers, comparison.traits, request.compare);
  int width = 6;
  for (const Solver& solver : solvers) width = std::max<int>(width, solver.name().size());
  print(table_heading(comparison, width));
  for (const Solver& solver : solvers) {
    show_progress(text(solver.name(), " ... (", comparison.trials.size() + 1, " of ", solvers.size(), ')'));
    comparison.trials.push_back(run_trial(solver, system, request));
    show_progress("");
    print(table_row(comparison, comparison.trials.back(), width));
  }
  print(caveat(comparison));
  if (solvers.size() > 1 && request.sources.size() == 1) print(conclusion(comparison));
}

Comparison compare_on(const Source& source, const Request& request) {
  Comparison comparison{.name = source.name(), .requested_type = source.matrix_type};
  std::optional<System> system;
  show_progress(text(source.file.empty() ? "making " : "reading ", comparison.name, " ..."));
  comparison.error = failure_of([&] { system.emplace(source); });
  show_progress("");
  if (comparison.error.empty()) {
    run_solvers(comparison, *system, request);
  } else {
    print_error(comparison.error);
  }
  return comparison;
}

Status status_of(const Comparison& comparison) {
  const auto has_failed = [](const Trial& trial) { return trial.outcome == Outcome::failed; };
  if (std::all_of(comparison.trials.begin(), comparison.trials.end(), has_failed)) return bad_input;
  return comparison.fastest() ? solved : unsolved;
}

void write_outputs(const std::vector<Comparison>& comparisons, const Request& request) {
  if (!request.json_file.empty()) files::write_text(request.json_file, as_json(comparisons));
  const Comparison& comparison = comparisons.front();
  if (!comparison.error.empty()) return;
  if (!request.plot_file.empty()) files::write_text(request.plot_file, as_plot(comparison));
  if (request.solution_file.empty()) return;
  if (const Trial* winner = comparison.fastest()) return files::write_vector(request.solution_file, winner->solution);
  print_error(request.solution_file + " is not written, as no solver reached the tolerance");
}

/// PETSc has printed the tool's own help by now. This adds the options of -ksp_type and -pc_type.
void print_solver_help() {
  Owned<KSP> ksp;
  call(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  call(KSPSetFromOptions(ksp));
}

Status run() {
  call(PetscMxpInitializePackage());
  if (find_option("-help")) {
    print_solver_help();
    return solved;
  }
  const Request request = read_request();
  std::vector<Comparison> comparisons;
  Status status = solved;
  for (const Source& source : request.sources) {
    comparisons.push_back(compare_on(source, request));
    status = std::max(status, status_of(comparisons.back()));
    if (request.sources.size() > 1) print("\n");
  }
  if (comparisons.size() > 1) print(summary(comparisons));
  petsc::collectively(PETSC_COMM_WORLD, [&] {
    if (rank() == 0) write_outputs(comparisons, request);
  });
  return status;
}

}  // namespace
}  // namespace mxp::tool

int main(int argc, char** argv) {
  using namespace mxp::tool;
  const std::string_view only_argument = argc == 2 ? argv[1] : "";
  if (argc == 1 || only_argument == "-h" || only_argument == "-help" || only_argument == "--help") {
    std::fputs(help, stdout);
    return argc == 1 ? bad_input : solved;
  }
  PetscCall(PetscInitialize(&argc, &argv, nullptr, help));
  std::signal(SIGPIPE, SIG_DFL);  // PETSc would report a reader such as head as a crash
  Status status = bad_input;
  if (const std::string failure = failure_of([&] { status = run(); }); !failure.empty()) print_error(failure);
  // After an error, options that were never reached are not worth a warning.
  if (status == bad_input) PetscCall(PetscOptionsSetValue(nullptr, "-options_left", "0"));
  PetscCall(PetscFinalize());
  return status;
}
