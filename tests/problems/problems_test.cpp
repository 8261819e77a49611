#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "api/error.hpp"
#include "problems/dense.hpp"
#include "problems/sparse.hpp"
#include "support/scalars.hpp"

namespace mxp::problems {
namespace {

Scalar entry(const Csr<int>& a, int i, int j) {
  for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    if (a.columns[k] == j) return a.values[k];
  }
  return 0;
}

/// Of a real matrix.
double row_sum(const Csr<int>& a, int i) {
  const Scalar sum = std::accumulate(a.values.begin() + a.offsets[i], a.values.begin() + a.offsets[i + 1], Scalar{0});
  EXPECT_EQ(imaginary_part(sum), 0);
  return real_part(sum);
}

/// An entry without the unitary similarity that makes a real problem complex.
double real_entry(const DenseEntries& a, int i, int j) {
  const Scalar value = a(i, j) * test::phase(2 * M_PI * (a.random.uniform(j) - a.random.uniform(i)));
  EXPECT_LE(abs(imaginary_part(value)), 1e-15 * abs(value));
  return real_part(value);
}

TEST(DenseProblem, GaussHasIndependentStandardNormalEntries) {
  const std::vector<Scalar> matrix = DenseProblem("gauss", 400).matrix();
  const std::span<const double> a(parts_at(matrix.data()), scalar_parts * matrix.size());
  double moments[4] = {};
  for (std::size_t k = 1; k < a.size(); ++k) {
    moments[0] += a[k] / a.size();
    moments[1] += a[k] * a[k] / a.size();
    moments[2] += std::pow(a[k], 4) / a.size();
    moments[3] += a[k] * a[k - 1] / a.size();
  }
  EXPECT_NEAR(moments[0], 0, 0.01);
  EXPECT_NEAR(moments[1], 1, 0.02);
  EXPECT_NEAR(moments[2], 3, 0.1);
  EXPECT_NEAR(moments[3], 0, 0.01);
}

TEST(DenseProblem, GradedHasTheSinesAsEigenvectorsAndTheGivenCondition) {
  const int n = 150;
  const DenseProblem problem("graded", n, 1e6);
  const DenseEntries a = problem.entries();
  std::vector<double> sizes;
  for (int k = 1; k <= n; ++k) {
    std::vector<double> v(n), image(n);
    for (int i = 0; i < n; ++i) v[i] = std::sqrt(2.0 / (n + 1)) * std::sin(M_PI * k * (i + 1) / (n + 1));
    for (int i = 0; i < n * n; ++i) image[i % n] += real_entry(a, i % n, i / n) * v[i / n];
    const double eigenvalue = std::inner_product(v.begin(), v.end(), image.begin(), 0.0);
    for (int i = 0; i < n; ++i) ASSERT_NEAR(image[i], eigenvalue * v[i], 1e-13);
    sizes.push_back(std::log10(std::abs(eigenvalue)));
  }
  EXPECT_NEAR(*std::min_element(sizes.begin(), sizes.end()), -5.9, 0.1);
  EXPECT_NEAR(*std::max_element(sizes.begin(), sizes.end()), -0.1, 0.1);
}

TEST(DenseProblem, TheDoubleLayerObeysGaussLaw) {
  const DenseProblem problem("bie", 400);
  for (int i = 0; i < 400; ++i) {
    double sum = 0;
    for (int j = 0; j < 400; ++j) sum += real_entry(problem.entries(), i, j);
    ASSERT_NEAR(sum, 1, 1e-12);
  }
}

TEST(DenseProblem, MaternIsExactlyHermitian) {
  const DenseProblem problem("matern", 40);
  const DenseEntries a = problem.entries();
  for (int k = 0; k < 40 * 40; ++k) ASSERT_EQ(a(k % 40, k / 40), conjugate(a(k / 40, k % 40)));
  EXPECT_EQ(imaginary_part(a(0, 1)) != 0, has_complex_scalars);
}

/// For a wave u that is regular inside the curve, Green's formula gives (1/2 + D) u = S du/dn on it. So the operator
/// takes u to S (du/dn - i k u), which a finer rule with a kernel of its own evaluates here.
TEST(DenseProblem, ScatteringObeysGreensFormula) {
  MXP_SKIP_IF_REAL();
  constexpr int n = 400, fine = 100000;
  const double k = 2 * M_PI * n / (20 * 9.017);
  const auto radius = [](double t) { return 1 + 0.3 * std::cos(5 * t); };
  const auto wave = [&](double t) { return test::phase(k * radius(t) * std::cos(t)); };
  const DenseProblem problem("scattering", n);
  for (const int i : {0, 57, 230}) {
    const double s = 2 * M_PI * i / n;
    Scalar found = 0, wanted = 0;
    for (int j = 0; j < n; ++j) found += problem.entries()(i, j) * wave(2 * M_PI * j / n);
    for (int j = 0; j < fine; ++j) {
      const double t = s + 2 * M_PI * (j + 0.5) / fine, r = radius(t), dr = -1.5 * std::sin(5 * t);
      const double distance = std::hypot(r * std::cos(t - s) - radius(s), r * std::sin(t - s));
      const Scalar green = from_parts<Scalar>(-y0(k * distance), j0(k * distance)) / 4;
      const double normal_x = r * std::cos(t) + dr * std::sin(t);
      wanted += green * from_parts<Scalar>(0, k * (normal_x - std::hypot(r, dr))) * wave(t) * (2 * M_PI / fine);
    }
    MXP_EXPECT_CLOSE(found, wanted, 2e-3) << i;
  }
}

TEST(DenseProblem, ABlockOfRowsMatchesTheWhole) {
  for (const std::string_view name : dense_names) {
    const DenseProblem problem(name, 30);
    const std::vector<Scalar> whole = problem.matrix();
    std::vector<Scalar> block(9 * 30);
    problem.fill(11, 18, block.data(), 9);
    for (int k = 0; k < 7 * 30; ++k) ASSERT_EQ(block[k % 7 + k / 7 * 9], whole[11 + k % 7 + k / 7 * 30]) << name;
    EXPECT_EQ(problem.solution(11, 18)[2], problem.solution()[13]);
  }
}

TEST(SparseProblem, ARangeOfRowsMatchesTheWhole) {
  for (const std::string_view name : sparse_names) {
    const SparseProblem problem(name, 45);
    const Csr<int> whole = problem.matrix(), part = problem.rows(5000, 9000);
    ASSERT_EQ(part.offsets.back(), whole.offsets[9000] - whole.offsets[5000]);
    EXPECT_TRUE(std::equal(part.columns.begin(), part.columns.end(), whole.columns.begin() + whole.offsets[5000]));
    EXPECT_TRUE(std::equal(part.values.begin(), part.values.end(), whole.values.begin() + whole.offsets[5000]));
    EXPECT_EQ(problem.rows(7, 7).rows(), 0);
  }
}

TEST(SparseProblem, DiffusionIsExactlySymmetricAndLeaksOnlyAtTheBoundary) {
  const Csr<int> seven = SparseProblem("diffusion7", 5).matrix(), full = SparseProblem("diffusion27", 5).matrix();
  const Csr<int> neumann = SparseProblem("neumann", 5).matrix();
  EXPECT_EQ(seven.values.size(), 7 * 125 - 6 * 25);
  EXPECT_EQ(full.values.size(), 13 * 13 * 13);
  for (int i = 0; i < 125; ++i) {
    for (int j = 0; j < i; ++j) ASSERT_EQ(entry(full, i, j), entry(full, j, i));
    EXPECT_NEAR(row_sum(neumann, i), 0, 1e-13);
    EXPECT_EQ(row_sum(seven, i) > 1e-12, seven.offsets[i + 1] - seven.offsets[i] < 7);
  }
  // A corner cell has three outside neighbours, each with its own coefficient.
  const double corner = row_sum(seven, 0) / 3, opposite = row_sum(seven, 124) / 3;
  EXPECT_NEAR(corner, 1, 0.25);
  EXPECT_NEAR(opposite / std::pow(10, std::sin(5.6) * std::cos(6.4)), 1, 0.25);
  EXPECT_EQ(entry(full, 0, 1), entry(seven, 0, 1));
}

TEST(SparseProblem, ConvectionTakesFromUpwindNeighbours) {
  const Csr<int> flow = SparseProblem("convection", 5).matrix(), still = SparseProblem("diffusion7", 5).matrix();
  const int cell = 1 + 5 * 3 + 25 * 2;  // the velocity there is (2, 6, 6)
  for (const auto& [step, change] : {std::pair{-25, -6}, {-5, -6}, {-1, -2}, {0, 14}, {1, 0}, {5, 0}, {25, 0}}) {
    MXP_EXPECT_CLOSE(entry(flow, cell, cell + step) - entry(still, cell, cell + step), change, 1e-12) << step;
  }
}

TEST(SparseProblem, TheSymmetriesAreAsDeclared) {
  for (const std::string_view name : sparse_names) {
    const SparseProblem problem(name, 4);
    const Csr<int> a = problem.matrix();
    bool is_symmetric = true, is_hermitian = true;
    for (int k = 0; k < 64 * 64; ++k) {
      is_symmetric &= entry(a, k % 64, k / 64) == entry(a, k / 64, k % 64);
      is_hermitian &= entry(a, k % 64, k / 64) == conjugate(entry(a, k / 64, k % 64));
    }
    EXPECT_EQ(is_symmetric, problem.is_symmetric()) << name;
    EXPECT_EQ(is_hermitian, problem.is_hermitian()) << name;
  }
}

TEST(SparseProblem, HelmholtzShiftsTheDiagonalAndAMagneticFieldTurnsThePhases) {
  MXP_SKIP_IF_REAL();
  const Csr<int> plain = SparseProblem("diffusion7", 5).matrix(), waves = SparseProblem("helmholtz", 5).matrix();
  const Csr<int> field = SparseProblem("magnetic", 5).matrix();
  const double corner_coefficient = row_sum(plain, 0) / 3;
  MXP_EXPECT_CLOSE(entry(plain, 0, 0) - entry(waves, 0, 0),
                   std::pow(2 * M_PI / 10, 2) * corner_coefficient * from_parts<Scalar>(1, 0.25), 1e-14);
  EXPECT_EQ(entry(waves, 0, 1), entry(plain, 0, 1));
  const auto loop = [](const Csr<int>& a) { return entry(a, 0, 1) * entry(a, 1, 6) * entry(a, 6, 5) * entry(a, 5, 0); };
  MXP_EXPECT_CLOSE(loop(field) / loop(plain), test::phase(-5.0 / (5 * 5)), 1e-14);
}

TEST(Problems, BadRequestsAreRefused) {
  if (!has_complex_scalars) {
    EXPECT_THROW(DenseProblem("scattering", 10), Error);
    EXPECT_THROW(SparseProblem("helmholtz", 3), Error);
  }
  EXPECT_THROW(DenseProblem("diffusion7", 10), Error);
  EXPECT_THROW(DenseProblem("gauss", 0), Error);
  EXPECT_THROW(DenseProblem("graded", 10, 0.5), Error);
  EXPECT_THROW(SparseProblem("neumann", -1), Error);
  EXPECT_THROW(SparseProblem("diffusion27", 500).matrix(), Error);
}

}  // namespace
}  // namespace mxp::problems
