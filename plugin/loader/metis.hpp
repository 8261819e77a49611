// METIS, which a module of its own holds.
#pragma once

#include <string>

#include "loader/metis/interface.h"

namespace mxp::loader {

struct Metis {
  const MxpMetis* functions = nullptr;
  std::string obstacle;  ///< why they are null, if they are
};

/// Opens the module at the first call.
const Metis& metis();

}  // namespace mxp::loader
