// -mxp_summary: at PetscFinalize(), a line for each solver on what it did.
#pragma once

#include <chrono>
#include <optional>

#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

/// Looks for the option now, and arranges for the printing.
void register_summary();
/// For an option that was set later.
void request_summary();

enum class Activity { set_up, solve, apply };

/// Enters its scope in the summary, if there is one. A set-up or solve also enters the report that its object then
/// gives.
class Summarized {
 public:
  Summarized(PetscObject owner, Activity activity);
  Summarized(const Summarized&) = delete;
  ~Summarized();

 private:
  PetscObject owner_;
  Activity activity_;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace mxp::petsc
