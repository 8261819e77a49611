// The products and transposes of multigrid's set-up, against plain loops.
#include <map>
#include <random>

#include "api/multigrid.hpp"
#include "support/backends.hpp"
#include "support/scalars.hpp"

namespace mxp::test {
namespace {

using Rows = std::vector<std::map<int, Scalar>>;

/// Rows of dense blocks, of small whole numbers, so that sums are exact in any order. Some rows are empty.
Rows random_rows(int nodes, int height, int columns, int width, int longest, std::mt19937& random) {
  Rows matrix(nodes * height);
  for (int top = 0; top < nodes * height; top += height) {
    for (auto count = random() % (longest + 1); count > 0; --count) {
      const int first = width * static_cast<int>(random() % columns);
      for (int k = 0; k < height * width; ++k)
        matrix[top + k / width][first + k % width] =
            draw([](auto& bits) { return 1.0 + static_cast<double>(bits() % 9); }, random);
    }
  }
  return matrix;
}

Rows product_of(const Rows& a, const Rows& b) {
  Rows product(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const auto& [k, left] : a[i]) {
      for (const auto& [j, right] : b[k]) product[i][j] += left * right;
    }
  }
  return product;
}

Rows transpose_of(const Rows& a, int columns, bool conjugates = true) {
  Rows transpose(columns);
  for (int i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) transpose[j][i] = conjugate_if(conjugates, value);
  }
  return transpose;
}

class GalerkinTest : public BackendTest {
 protected:
  /// `columns` counts blocks.
  OwnedCsr upload(const Rows& rows, int columns, int height = 1, int width = 1) {
    std::vector<std::int32_t> offsets{0}, indices;
    std::vector<Scalar> values;
    for (int i = 0; i < std::ssize(rows); ++i) {
      for (const auto& [j, value] : rows[i]) {
        if (i % height == 0 && j % width == 0) indices.push_back(j / width);
        values.push_back(value);
      }
      if (i % height == 0) offsets.push_back(static_cast<std::int32_t>(indices.size()));
    }
    return {static_cast<int>(rows.size()) / height,
            columns,
            Buffer<std::int32_t>(runtime(), offsets, "offsets"),
            Buffer<std::int32_t>(runtime(), indices, "indices"),
            Buffer<Scalar>(runtime(), values, "values"),
            height,
            width};
  }

  void expect_equal(const OwnedCsr& found, const Rows& rows, int columns) {
    const OwnedCsr expected = upload(rows, columns * found.width), scalar = backend().multigrid->expand(found.blocks());
    EXPECT_EQ(scalar.columns, expected.columns);
    EXPECT_EQ(scalar.row_offsets.to_host(), expected.row_offsets.to_host());
    EXPECT_EQ(scalar.column_indices.to_host(), expected.column_indices.to_host());
    EXPECT_EQ(found.values.to_host(), expected.values.to_host());
  }

  void expect_exact_product(const Rows& a, const Rows& p, int columns, int height, int width) {
    const int nodes = static_cast<int>(a.size()) / height;
    const Rows r = transpose_of(p, columns * width);
    const OwnedCsr left = upload(r, nodes, width, height), middle = upload(a, nodes, height, height),
                   right = upload(p, columns, height, width);
    const auto multiply = [&](Size most, GalerkinProduct& product) {
      return backend().multigrid->multiply_three(left.blocks(), middle.blocks(), right.blocks(), most, product);
    };
    GalerkinProduct product, refused;
    ASSERT_TRUE(multiply(unlimited, product));
    EXPECT_FALSE(multiply(product.coarse.scalar_entries() - 1, refused));
    product.coarse.values.zero();
    ASSERT_TRUE(multiply(0, product));  // new values in a known pattern
    expect_equal(product.coarse, product_of(product_of(r, a), p), columns);
  }
};

TEST_P(GalerkinTest, ProductsOfShortAndLongRowsAreExact) {
  std::mt19937 random(5);
  for (const auto& [height, width] : {std::pair{1, 1}, {2, 3}, {3, 6}, {5, 5}}) {
    const int nodes = 300 / height / width, columns = 400 / width / width;
    for (const auto& [in_a, in_p] : {std::pair{2, 2}, {2, 30}, {12, 4}, {90, 2}, {90, 12}}) {
      expect_exact_product(random_rows(nodes, height, nodes, height, in_a, random),
                           random_rows(nodes, height, columns, width, in_p, random), columns, height, width);
    }
  }
}

TEST_P(GalerkinTest, SoAreProductsWithRowsThatTheGpuLeavesToTheHost) {
  std::mt19937 random(8);
  for (const int size : {1, 2}) {
    constexpr int nodes = 4000, columns = 3500;
    Rows a = random_rows(nodes, size, nodes, size, 1, random), p = random_rows(nodes, size, columns, size, 3, random);
    for (int i = 0; i < size; ++i) {
      for (int k = 0; k < nodes * size; ++k) a[3 * size + i][k] = p[k][i] = 1 + k % 7;
      for (int k = 0; k < 1500 * size; ++k) a[5 * size + i][k] = a[6 * size + i][k / 2] = 1 + k % 5;  // near the limit
    }
    expect_exact_product(a, p, columns, size, size);
  }
}

TEST_P(GalerkinTest, BlocksArePaddedAndFollowedByTheGhosts) {
  std::mt19937 random(7);
  for (const auto& [size, longest] : {std::pair{1, 4}, {3, 4}, {3, 0}}) {
    constexpr int nodes = 60, ghosts = 10;
    const Rows local = random_rows(nodes * size, 1, nodes * size, 1, 9, random),
               remote = random_rows(nodes * size, 1, ghosts * size, 1, longest, random);
    Rows expected(local.size());
    const auto pad = [&, size = size](int i, int j, Scalar value) {
      for (int k = 0; k < size * size; ++k) expected[i - i % size + k / size][j - j % size + k % size];
      expected[i][j] = value;
    };
    for (int i = 0; i < nodes * size; ++i) {
      for (const auto& [j, value] : local[i]) pad(i, j, value);
      for (const auto& [j, value] : remote[i]) pad(i, nodes * size + j, value);
    }
    const OwnedCsr left = upload(local, nodes * size), right = upload(remote, ghosts * size);
    const NodeRows rows{{left.block(), right.block()}, size, ghosts};
    OwnedCsr blocks = backend().multigrid->find_blocks(rows);
    blocks.provide_values(runtime(), "blocks");
    backend().multigrid->fill_blocks(rows, blocks.pattern(), blocks.values.data());
    expect_equal(blocks, expected, nodes + ghosts);
  }
}

TEST_P(GalerkinTest, ATransposeHasAscendingColumnsAndTransposedBlocks) {
  std::mt19937 random(6);
  for (const auto& [columns, height, width] : {std::tuple{3, 1, 1}, {40, 2, 3}, {900, 1, 1}}) {
    const Rows rows = random_rows(4000 / height, height, columns, width, 8, random);
    const OwnedCsr a = upload(rows, columns, height, width);
    Transpose transpose = backend().multigrid->transpose_pattern(a.pattern());
    transpose.matrix.height = width, transpose.matrix.width = height;
    transpose.matrix.provide_values(runtime(), "transpose");
    for (const bool conjugates : {false, true}) {
      backend().multigrid->transpose_values(a.blocks(), transpose, conjugates, transpose.matrix.values.data());
      expect_equal(transpose.matrix, transpose_of(rows, columns * width, conjugates), a.rows);
    }
  }
}

MXP_ON_EVERY_TARGET(GalerkinTest);

}  // namespace
}  // namespace mxp::test
