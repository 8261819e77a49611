// The -mxp_ options, which every type takes.
#pragma once

#include "api/backend.hpp"
#include "petsc/runtime/options.hpp"

namespace mxp::petsc {

enum class BackendChoice { automatic, host, cuda };
enum class GatherChoice { automatic, always, never };

inline const Choices<BackendChoice> backend_names{
    {"auto", BackendChoice::automatic}, {"host", BackendChoice::host}, {"cuda", BackendChoice::cuda}};
inline const Choices<Kernels> kernel_names{
    {"auto", Kernels::automatic}, {"portable", Kernels::portable}, {"specialized", Kernels::specialized}};

struct BackendOptions {
  BackendChoice choice = BackendChoice::automatic;
  Settings settings;
  GatherChoice gather = GatherChoice::automatic;
  int gather_size = 0;

  /// A bare -mxp_ option reaches every object, and a prefixed one overrides it.
  void read(OptionItems items);

  bool operator==(const BackendOptions&) const = default;
};

}  // namespace mxp::petsc
