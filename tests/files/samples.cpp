#include "samples.hpp"

#include <zlib.h>

#include <bit>

namespace mxp::files {

std::string binary(int index_bytes, const std::vector<std::int64_t>& integers, const std::vector<Scalar>& values) {
  std::string bytes;
  const auto put = [&](std::uint64_t bits, int count) {
    while (count-- > 0) bytes.push_back(static_cast<char>(bits >> 8 * count));
  };
  for (const std::int64_t integer : integers) put(integer, index_bytes);
  for (const Scalar value : values) {
    put(std::bit_cast<std::uint64_t>(real_part(value)), 8);
    if (has_complex_scalars) put(std::bit_cast<std::uint64_t>(imaginary_part(value)), 8);
  }
  return bytes;
}

std::string sample_binary(int index_bytes) {
  return binary(index_bytes, {1211216, 3, 3, 6, 2, 2, 2, 0, 2, 0, 1, 1, 2}, {4, 1e20, -1.5, 2.5e-7, 3, -6});
}

std::string gzipped(const std::string& content) {
  const test::Scratch scratch;
  gzFile file = gzopen(scratch.path("z").c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return scratch.read("z");
}

std::vector<Scalar> FileTest::entries_in(std::string_view content) const {
  const Matrix matrix = matrix_in(content);
  if (matrix.is_dense()) return matrix.dense;
  const auto& [offsets, columns, values] = matrix.sparse;
  const std::size_t n = matrix.size;
  EXPECT_EQ(offsets.size(), n + 1);
  EXPECT_EQ(offsets.back(), values.size());
  std::vector<Scalar> entries(n <= 1000 ? n * n : 0);
  for (std::size_t i = 0; i < n; ++i) {
    for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
      EXPECT_TRUE(columns.at(k) > (k > offsets[i] ? columns[k - 1] : -1) && columns[k] < matrix.size);
      if (!entries.empty()) entries.at(i + n * columns[k]) = values[k];
    }
  }
  return entries;
}

}  // namespace mxp::files
