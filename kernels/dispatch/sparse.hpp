// The guards of the sparse product.
#pragma once

#include "api/sparse.hpp"
#include "dispatch/kernel_choice.hpp"

namespace mxp::dispatch {

/// Throws unless a sparse matrix can have this shape.
void check_pattern(const CsrPattern& pattern);
void check_same_shape(const CsrPattern& pattern, const CsrPattern& of_plan);
void check_has_values(bool has_values);

/// Into how many blocks to split the columns, if the rows reach all over them.
int column_blocks(const Device& device, const CsrPattern& pattern, Format work);

bool may_gain_from_reordering(const Device& device, const CsrPattern& pattern);
bool may_gain_from_value_table(const Device& device, const KernelChoice& kernels, Format storage, Size entries);

/// The longest row that one lane takes. Longer ones are shared by the lanes of a slice.
int longest_lane(const Device& device, const CsrPattern& pattern);

/// Throws for formats that sparse matrices lack, and for forced kernels that cannot run.
KernelChoice choose_sparse_kernels(const Device& device, const Settings& settings, Format storage, Format work);

struct SparsePath {
  KernelChoice kernels;
  Fetch fetch;  ///< automatic where the CUDA kernel should time the paths
  const char* fetch_reason;
  bool texture_fits;
};

struct SparseRequest {
  Format storage;
  Format work;
  Size columns;
  Size bytes_moved;
};

/// The same for the sliced layout, which also has a fetch path.
SparsePath choose_sparse_path(const Device& device, const Settings& settings, const SparseRequest& request);

}  // namespace mxp::dispatch
