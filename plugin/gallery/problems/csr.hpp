#pragma once

#include <cstdint>
#include <vector>

#include "formats/scalar.hpp"

namespace mxp::problems {

/// Some rows of a square matrix. Offsets start at zero; columns are global, and ascend within a row.
/// Index is std::int32_t or std::int64_t.
template <class Index>
struct Csr {
  std::vector<Index> offsets;
  std::vector<Index> columns;
  std::vector<Scalar> values;

  Index rows() const { return static_cast<Index>(offsets.size()) - 1; }
};

}  // namespace mxp::problems
