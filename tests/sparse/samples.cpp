#include "sparse/samples.hpp"

#include <algorithm>
#include <random>

#include "problems/shapes.hpp"
#include "problems/sparse.hpp"
#include "support/scalars.hpp"

namespace mxp::test {
namespace {

using Generator = std::mt19937;

int below(Generator& random, int limit) { return static_cast<int>(random() % limit); }

/// Complex scalars get phases that leave a Hermitian matrix so, with the same spectrum.
Sample square(std::string name, problems::Matrix a) {
  const int width = a.rows();
  for (int row = 0; row < width; ++row) {
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      a.values[k] *= phase(std::sqrt(7.0 * row) - std::sqrt(7.0 * a.columns[k]));
  }
  return {std::move(a), std::move(name), width};
}

Sample named(std::string name, Sample a) {
  a.name = std::move(name);
  return a;
}

void append_row(Sample& a, const std::set<int>& columns, Generator& random) {
  for (const int column : columns) {
    if (column < 0 || column >= a.width) continue;
    a.columns.push_back(column);
    a.values.push_back(draw(std::uniform_real_distribution<double>(-2, 2), random));
  }
  a.offsets.push_back(static_cast<int>(a.columns.size()));
}

std::set<int> random_set(Generator& random, int count, int low, int range) {
  std::set<int> numbers;
  while (std::ssize(numbers) < std::min(count, range)) numbers.insert(low + below(random, range));
  return numbers;
}

void append_stencil_rows(Sample& a, int count, const std::set<int>& offsets, Generator& random) {
  for (int i = 0; i < count; ++i) {
    std::set<int> columns;
    for (const int offset : offsets) columns.insert(a.rows() + offset);
    append_row(a, columns, random);
  }
}

/// More stencils than the table has room for.
Sample many_stencils() {
  Generator random(3);
  Sample a{{{0}}, "many stencils", 10000};
  for (int band = 0; band < 300; ++band) append_stencil_rows(a, 32, random_set(random, 5, -40, 80), random);
  return a;
}

/// Each band of rows is one step longer, so that every split into packets and a tail occurs.
Sample every_length(bool is_regular) {
  Generator random(4);
  Sample a{{{0}}, is_regular ? "regular rows of every length" : "irregular rows of every length", 2000};
  for (int length = 0; length < 20; ++length) {
    for (int i = 0; i < (is_regular ? 1 : 32); ++i) {
      append_stencil_rows(a, is_regular ? 32 : 1, random_set(random, length, 0, 100), random);
    }
  }
  return a;
}

Sample mostly_empty() {
  std::vector<int> lengths(5000);
  for (int row = 0; row < 5000; row += 97) lengths[row] = 1 + row % 3;
  return named("mostly empty", with_lengths(lengths, 60));
}

}  // namespace

Sample grid(const char* name, int m) { return square(name, problems::SparseProblem(name, m).matrix()); }

Sample mesh(int m, int block_size) {
  return square("mesh with blocks of " + std::to_string(block_size),
                problems::with_blocks(problems::unstructured_mesh(m), block_size));
}

Sample with_lengths(const std::vector<int>& lengths, int width, unsigned seed) {
  Generator random(seed);
  Sample a{{{0}}, "random columns", width};
  for (const int length : lengths) append_row(a, random_set(random, length, 0, width), random);
  return a;
}

Sample stacked(Sample top, const Sample& bottom) {
  const int before = top.offsets.back();
  for (int row = 0; row < bottom.rows(); ++row) top.offsets.push_back(before + bottom.offsets[row + 1]);
  top.columns.insert(top.columns.end(), bottom.columns.begin(), bottom.columns.end());
  top.values.insert(top.values.end(), bottom.values.begin(), bottom.values.end());
  top.name += " over " + bottom.name;
  top.width = std::max(top.width, bottom.width);
  return top;
}

Sample on_diagonals(int rows, const std::set<int>& offsets, const Entry& entry) {
  Sample a{{{0}}, std::to_string(offsets.size()) + " diagonals", rows};
  for (int row = 0; row < rows; ++row) {
    for (const int offset : offsets) {
      const int column = row + offset;
      const std::optional<Scalar> value = column >= 0 && column < rows ? entry(row, column) : std::nullopt;
      if (!value) continue;
      a.columns.push_back(column);
      a.values.push_back(*value);
    }
    a.offsets.push_back(static_cast<int>(a.columns.size()));
  }
  return a;
}

Sample random_stencil(unsigned seed) {
  Generator random(seed);
  const int rows = 600 + below(random, 900), hole = 11 + below(random, 90);
  std::set<int> offsets = random_set(random, 1 + below(random, 14), -40, 80);
  for (const int offset : std::set(offsets)) {
    if (below(random, 4) > 0) offsets.insert(-offset);
  }
  const std::vector<Scalar> values = random_vector(2 * rows + 160, seed);
  const double growth = seed % 5 == 0 ? 30.0 / rows : 0;
  const auto entry = [&](int row, int column) -> std::optional<Scalar> {
    const int distance = std::abs(row - column), first = std::min(row, column);
    if ((first + 1) % hole == 0 && distance % 3 == 1) return std::nullopt;
    const Scalar symmetric = values[first + distance] * std::exp(growth * first);
    switch ((distance + seed) % 4) {
      case 0: return values[distance];
      case 1: return symmetric;
      case 2: return conjugate_if(row > column, symmetric);
      default: return values[row + 2 * distance];
    }
  };
  return named("stencil " + std::to_string(seed), on_diagonals(rows, offsets, entry));
}

Sample random_patchwork(unsigned seed) {
  Generator random(seed);
  Sample a{{{0}}, "patchwork " + std::to_string(seed), 1 + below(random, seed % 2 ? 3000 : 200000)};
  for (int bands = 1 + below(random, 6); bands > 0; --bands) {
    const int kind = below(random, 5), rows = 1 + below(random, 700), length = below(random, 24);
    if (kind == 0) append_stencil_rows(a, rows, random_set(random, length, -300, 600), random);
    if (kind == 1) append_stencil_rows(a, rows, {}, random);
    if (kind == 2) append_row(a, random_set(random, below(random, 2500), 0, a.width), random);
    for (int i = 0; kind >= 3 && i < rows / 2; ++i) {
      const std::set<int> columns = random_set(random, length + below(random, 4), 0, a.width);
      for (int copies = kind == 3 ? 1 : 3; copies > 0; --copies) append_row(a, columns, random);
    }
  }
  return a;
}

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all{
      grid("diffusion7", 17),
      grid("diffusion27", 12),
      random_stencil(3),
      random_stencil(5),
      square("grid with blocks", problems::with_blocks(grid("diffusion27", 6), 3)),
      mesh(11),
      mesh(7, 3),
      square("power law", problems::power_law(3000)),
      named("wide", with_lengths(std::vector<int>(100, 6), 400000)),
      named("tall", with_lengths(std::vector<int>(2100, 2), 3)),
      named("long rows", with_lengths({1024, 0, 1025, 3, 5000, 513, 2048}, 6000)),
      named("only a long row", with_lengths({700}, 700)),
      many_stencils(),
      every_length(true),
      every_length(false),
      mostly_empty(),
      named("one entry", with_lengths({1}, 1)),
      named("no entries", with_lengths(std::vector<int>(70, 0), 70)),
      named("no columns", with_lengths({0, 0, 0}, 0)),
      named("no rows", with_lengths({}, 5)),
  };
  return all;
}

std::vector<Scalar> random_vector(std::int64_t size, unsigned seed) {
  Generator random(seed);
  std::vector<Scalar> x(size);
  for (Scalar& entry : x) entry = draw(std::uniform_real_distribution<float>(-1, 1), random);
  return x;
}

}  // namespace mxp::test
