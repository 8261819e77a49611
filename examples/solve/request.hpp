#pragma once

#include "solve/solvers.hpp"

namespace mxp::tool {

/// What the command line asks for. docs/solve-tool.md lists the options.
struct Request {
  std::vector<Source> sources;
  std::vector<Solver> solvers;
  bool compare = false;
  bool warm_up = true;
  PetscInt repeats = 1;
  std::string solution_file, json_file, plot_file;
};

/// Takes the tool's options from PETSc's. Throws if they contradict each other, or an output could not be written.
Request read_request();

}  // namespace mxp::tool
