// What the plugin adds to -log_view.
#pragma once

#include "api/backend.hpp"
#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

enum class Event { convert, factor, iterate, set_up, coarsen, galerkin };

void register_log_events();

/// Times its scope.
class LoggedEvent {
 public:
  explicit LoggedEvent(Event event);
  LoggedEvent(const LoggedEvent&) = delete;
  ~LoggedEvent();

 private:
  PetscLogEvent id_;
};

void log_flops(const Backend& backend, double flops);
void log_upload(std::size_t bytes);
void log_download(std::size_t bytes);

}  // namespace mxp::petsc
