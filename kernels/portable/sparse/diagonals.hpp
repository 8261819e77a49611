// Turns compressed sparse rows into storage by diagonals, on the back end.
#pragma once

#include <optional>
#include <vector>

#include "api/buffer.hpp"
#include "api/sparse.hpp"
#include "diagonals/layout.hpp"

namespace mxp::portable {

/// A layout and the memory behind it.
struct DiagonalPattern {
  diagonals::Layout layout;
  std::vector<std::int32_t> host_offsets;

  Buffer<std::int32_t> offsets;
  Buffer<std::uint8_t> masks;

  /// The diagonal whose offset is minus that of a lower one, or -1.
  int mirror_of(int k) const;
};

/// Empty unless the matrix is square, one row has an entry on each of its diagonals, and these are few and nearly full.
/// Waits.
std::optional<DiagonalPattern> find_diagonals(Runtime& runtime, const CsrPattern& csr);

/// Writes the compressed rows of the pattern.
void expand_diagonals(Stream stream, const diagonals::Layout& layout, std::int32_t* row_offsets,
                      std::int32_t* column_indices);

/// Rounds the scaled values to a format of 16 bits or more, and compares the results. The leading zeros of `values`
/// must be there already. Waits.
diagonals::Redundancy store_diagonals(Stream stream, const CsrPattern& csr, const CsrValues& source,
                                      const DiagonalPattern& pattern, Format format, Format work, void* values,
                                      void* slice_scales);

}  // namespace mxp::portable
