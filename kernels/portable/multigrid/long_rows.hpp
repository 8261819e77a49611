// The parallel kernels of the products and the transpose take a time that is quadratic in a row's length. They leave
// the few very long rows, such as that of an unknown coupled to all others, to the host.
#pragma once

#include "portable/multigrid/rows.hpp"

namespace mxp::portable {

/// The kernels leave a row with more entries unsorted.
inline constexpr Index longest_sorted_row = 2048;

/// Whether the kernel leaves the values of a row of C = A B to the host, given its lengths in A and in C.
KOKKOS_INLINE_FUNCTION bool is_costly(Size in_a, Size in_c) { return in_a * in_c > 1 << 21; }

/// Negative if there are no rows. Waits for the result.
Index longest_row(Stream stream, CsrPattern a);

/// `indices` has an entry for each of A's. Sorts them within each row that is longer than longest_sorted_row.
void sort_long_rows(Runtime& runtime, const CsrPattern& a, Index* indices);

/// The values of the costly rows of C = A B.
void multiply_costly_rows(Runtime& runtime, const NodeCsr& a, const NodeCsr& b, OwnedCsr& c);

}  // namespace mxp::portable
