// How the tool talks to PETSc: with the plugin's own handles and exceptions, and without tracebacks.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/handle.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::tool {

using petsc::call;
using petsc::call_mpi;
using petsc::from_petsc;
using petsc::Owned;
using petsc::to_petsc;

int rank();
int ranks();

/// Prints from the first rank, at once.
void print(const std::string& content);
void print_error(const std::string& message);

/// Runs collective work, and returns the message of its failure; empty if it succeeds. If only some ranks fail, the
/// others would wait for ever, so the run is aborted.
std::string failure_of(const std::function<void()>& work);

/// Option names, with their dash, and values. No value means that the option is absent.
using Options = std::map<std::string, std::optional<std::string>>;

std::optional<std::string> find_option(const std::string& name);

/// Changes PETSc's options for its scope.
class OptionOverlay {
 public:
  explicit OptionOverlay(const Options& changes);
  OptionOverlay(const OptionOverlay&) = delete;
  ~OptionOverlay();

 private:
  Options previous_;
};

}  // namespace mxp::tool
