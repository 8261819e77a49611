#include "api/block_csr.hpp"
#include "portable/sparse/conversion.hpp"
#include "portable/sparse/lane_groups.hpp"

namespace mxp::portable {
namespace {

/// A group of lanes takes a row of blocks.
struct ExpandBlocks {
  BlockCsr blocks;
  std::int32_t *row_offsets, *column_indices;
  Scalar* values;

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int node) const {
    const int size = blocks.pattern.block_size, first = blocks.pattern.row_offsets[node];
    const int count = blocks.pattern.row_offsets[node + 1] - first, start = first * size * size, length = count * size;
    group.each([&](int i) { row_offsets[node * size + i + 1] = start + (i + 1) * length; }, size);
    group.each(
        [&](int k) {
          const Scalar* const block = blocks.values + start + k * size * size;
          const int column = blocks.pattern.column_indices[first + k] * size;
          for (int i = 0; i < size; ++i) {
            for (int j = 0, to = start + i * length + k * size; j < size; ++j, ++to) {
              column_indices[to] = column + j;
              values[to] = block[j * size + i];
            }
          }
        },
        count);
    if (node == 0) row_offsets[0] = 0;
  }
};

}  // namespace

void expand_blocks(Stream stream, const BlockCsr& blocks, std::int32_t* row_offsets, std::int32_t* column_indices,
                   Scalar* values) {
  for_each_group("expand blocks", stream, blocks.pattern.block_rows(),
                 ExpandBlocks{blocks, row_offsets, column_indices, values}, 0);
}

}  // namespace mxp::portable
