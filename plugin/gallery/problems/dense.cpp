#include "problems/dense.hpp"

#include <algorithm>

#include "api/error.hpp"
#include "problems/threads.hpp"

namespace mxp::problems {
namespace {

DenseKind dense_kind_named(std::string_view name) {
  const auto found = std::find(dense_names.begin(), dense_names.end(), name);
  if (found == dense_names.end()) throw Error(Error::Kind::invalid, "no dense problem is named '", name, "'");
  return static_cast<DenseKind>(found - dense_names.begin());
}

template <class Function>
auto tabulate(std::int64_t size, const Function& function) {
  std::vector<decltype(function(size))> table(size);
  for (std::int64_t i = 0; i < size; ++i) table[i] = function(i);
  return table;
}

/// S D S is Toeplitz minus Hankel: a_ij = c(i - j) - c(i + j + 2), with c(t) = sum of d_k cos(pi k t / m) / m over
/// k = 1 .. n and m = n + 1. Returns c(0) .. c(2 m).
std::vector<double> cosine_sums(std::int64_t n, double condition, std::uint64_t seed) {
  const std::int64_t m = n + 1;
  const Random scales(seed, Random::scales), signs(seed, Random::signs);
  const auto spectrum = tabulate(n, [&](std::int64_t k) {
    return std::copysign(std::pow(condition, -scales.uniform(k)), signs.uniform(k) - 0.5);
  });
  const auto cosines = tabulate(2 * m, [&](std::int64_t k) { return std::cos(M_PI * k / m); });
  std::vector<double> sums(2 * m + 1);
  in_parallel(m + 1, n, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t t = begin; t < end; ++t) {
      double sum = 0;
      std::int64_t angle = 0;
      for (const double eigenvalue : spectrum) {
        angle += angle + t < 2 * m ? t : t - 2 * m;
        sum += eigenvalue * cosines[angle];
      }
      sums[t] = sums[2 * m - t] = sum / m;
    }
  });
  return sums;
}

/// The kernel's sign is that of the interior Dirichlet problem, so every row sums to 1.
std::vector<double> starfish_nodes(std::int64_t n) {
  std::vector<double> table(5 * n);
  for (std::int64_t i = 0; i < n; ++i) {
    const double t = 2 * M_PI * i / n, cosine = std::cos(t), sine = std::sin(t);
    const double r = 1 + 0.3 * std::cos(5 * t), dr = -1.5 * std::sin(5 * t), ddr = -7.5 * std::cos(5 * t);
    table[i] = r * cosine;
    table[n + i] = r * sine;
    table[2 * n + i] = (r * cosine + dr * sine) / n;
    table[3 * n + i] = (r * sine - dr * cosine) / n;
    table[4 * n + i] = 0.5 + (r * r + 2 * dr * dr - r * ddr) / (r * r + dr * dr) / (2 * n);
  }
  return table;
}

std::vector<double> make_table(DenseKind kind, std::int64_t n, double condition, std::uint64_t seed) {
  const Random scales(seed, Random::scales);
  switch (kind) {
    case DenseKind::rowscaled:
      return tabulate(n, [&](std::int64_t i) { return std::pow(10.0, 12 * scales.uniform(i) - 6); });
    case DenseKind::graded: return cosine_sums(n, condition, seed);
    case DenseKind::matern: return tabulate(2 * n, [&](std::int64_t i) { return scales.uniform(i); });
    case DenseKind::bie:
    case DenseKind::scattering: return starfish_nodes(n);
    default: return {};
  }
}

}  // namespace

DenseProblem::DenseProblem(std::string_view name, std::int64_t n, double condition, std::uint64_t seed)
    : kind_(dense_kind_named(name)), n_(n), seed_(seed) {
  if (n < 1 || n > largest_size) {
    throw Error(Error::Kind::invalid, "the size of ", name, " must be from 1 to ", largest_size, ", not ", n);
  }
  if (!std::isfinite(condition) || condition < 1) {
    throw Error(Error::Kind::invalid, "a condition number must be finite and at least 1, not ", condition);
  }
  table_ = make_table(kind_, n, condition, seed);
}

void DenseProblem::fill(std::int64_t first, std::int64_t last, Scalar* a, std::int64_t lda) const {
  in_parallel(n_, last - first, [=, entry = entries()](std::int64_t begin, std::int64_t end) {
    for (std::int64_t j = begin; j < end; ++j) {
      for (std::int64_t i = first; i < last; ++i) a[i - first + lda * j] = entry(i, j);
    }
  });
}

std::vector<Scalar> DenseProblem::matrix() const {
  std::vector<Scalar> a(n_ * n_);
  fill(0, n_, a.data(), n_);
  return a;
}

std::vector<Scalar> DenseProblem::solution(std::int64_t first, std::int64_t last) const {
  const Random random(seed_, Random::solution);
  return tabulate(last - first, [&](std::int64_t i) { return random.normal_scalar(first + i); });
}

}  // namespace mxp::problems
