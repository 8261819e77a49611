// Under default options, the plugin's forward error is within ten times native PETSc's, on random systems that are
// scaled and stored in every way. PETSCMXP_RANDOM_SYSTEMS sets their number, and PETSCMXP_FIRST_SEED the first seed.
#include <cfloat>
#include <cmath>
#include <random>

#include "api/error.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

enum class Scaling { none, rows, columns, both, symmetric, penalty, dirichlet };

struct Pair {
  const char* plugin;
  const char* native;
  bool is_symmetric = false;
  bool is_direct = false;
};

constexpr Pair solver_pairs[] = {
    {"mxpcg", "cg", true},
    {"mxpminres", "minres", true},
    {"mxpgmres", "gmres"},
    {"mxpbcgs", "bcgs"},
    {"mxpir", "gmres"},
    {"mxpir -pc_type mxplu", "preonly -pc_type lu", false, true},
    {"preonly -pc_type mxplu", "preonly -pc_type lu", false, true},
    {"preonly -pc_type mxpcholesky", "preonly -pc_type cholesky", true, true},
    {"mxpir -pc_type mxpcholesky", "preonly -pc_type cholesky", true, true},
};

long double size_of(LongScalar z) { return std::abs(real_part(z)) + std::abs(imaginary_part(z)); }

/// Gaussian elimination with partial pivoting and refinement, in long double on equilibrated rows.
Entries solve_accurately(const SparseRows& a, const Entries& b) {
  const int n = a.size();
  std::vector<LongScalar> x(n);
  for (int step = 0; step < 3; ++step) {
    std::vector<std::vector<LongScalar>> rows(n, std::vector<LongScalar>(n + 1));
    for (int i = 0; i < n; ++i) {
      long double largest = 0;
      rows[i][n] = b[i];
      for (const auto& [j, value] : a.rows[i]) {
        rows[i][j] = value;
        rows[i][n] -= value * x[j];
        largest = std::max(largest, size_of(value * (step ? x[j] : 1)));
      }
      for (LongScalar& entry : rows[i]) entry /= largest > 0 ? largest : 1;
    }
    for (int k = 0; k < n; ++k) {
      const auto is_smaller = [&](const auto& one, const auto& other) { return size_of(one[k]) < size_of(other[k]); };
      std::swap(rows[k], *std::max_element(rows.begin() + k, rows.end(), is_smaller));
      for (int i = k + 1; i < n; ++i) {
        const LongScalar multiplier = rows[i][k] / rows[k][k];
        for (int j = k; multiplier != 0 && j <= n; ++j) rows[i][j] -= multiplier * rows[k][j];
      }
    }
    for (int i = n - 1; i >= 0; --i) {
      for (int j = i + 1; j < n; ++j) rows[i][n] -= rows[i][j] * rows[j][n];
      x[i] += rows[i][n] /= rows[i][i];
    }
  }
  return {x.begin(), x.end()};
}

/// A system, its storage and its solvers, all drawn from a seed.
class Sample {
 public:
  explicit Sample(unsigned seed) : random_(seed) {
    pair = pick(solver_pairs);
    const int order = 1 + static_cast<int>(random_() % pick({3, 12, 60, 130}));
    const bool is_symmetric = pair.is_symmetric || random_() % 3 == 0;
    a = pair.is_direct && random_() % 2 ? full(order, is_symmetric)
                                        : random_graph(order, random_(), pick({1.0, 0.03}), is_symmetric ? 0 : 0.5);
    // SBAIJ, and PETSc's Cholesky and ICC, take a matrix for symmetric.
    const bool is_complex =
        has_complex_scalars && (!is_symmetric || (seed % 2 && !(pair.is_direct && pair.is_symmetric)));
    if (is_complex) a = a.with_phases(seed);
    Entries x = random_entries(order, random_());
    sizes.assign(order, 1);
    scaling_ = is_symmetric ? pick({Scaling::none, Scaling::symmetric, Scaling::penalty, Scaling::dirichlet})
                            : pick({Scaling::none, Scaling::rows, Scaling::columns, Scaling::both, Scaling::penalty,
                                    Scaling::dirichlet});
    scale(x);
    b = a.times(x);
    exact = solve_accurately(a, b);

    if (std::string_view(pair.plugin).starts_with("mxp") && random_() % 2) {
      const double offset = pick({1.0, 1e-3});
      guess = random_entries(order, random_());
      for (int i = 0; i < order; ++i) guess[i] = exact[i] + offset * guess[i] * sizes[i];
    }
    type = pick({MATAIJ, MATBAIJ, is_symmetric && !is_complex ? MATSBAIJ : MATAIJ, MATDENSE,
                 pair.is_direct ? MATDENSE : MATSHELL});
    if (const int wanted = pick({2, 3}); order % wanted == 0 && type.ends_with("baij")) block_size = wanted;
    if (!pair.is_direct)
      pc = type == MATDENSE ? "jacobi" : pick({"jacobi", "jacobi", "bjacobi", "mxpchebyshev", "mxpamg"});
    if (pc == "bjacobi" && pair.is_symmetric && !is_complex) pc += " -sub_pc_type icc";
    // cuSPARSE's ILU ignores the threshold, at which PETSc's and the plugin's refuse a matrix of tiny entries.
    if (pc == "bjacobi" && is_complex) pc += " -sub_pc_factor_zeropivot 0";
    // PETSc has no ILU for SBAIJ, and its ICC crashes on a rank without blocks.
    if (pc.starts_with("bjacobi") && (type == MATSBAIJ || (type == MATBAIJ && order < 12))) pc = "jacobi";
    if (pc.starts_with("mxp") && !is_symmetric) pc = "mxpjacobi";
    copying = pick({"auto", "always"});
  }

  std::string describe() const {
    return text(pair.plugin, " ", pc, " on ", type, "(", block_size, "), order ", a.size(), ", scaling ",
                static_cast<int>(scaling_), " by 1e", decades_, guess.empty() ? "" : ", with a guess", ", copying ",
                copying);
  }

  /// A direct solver must find each unknown to its own scale. An iterative one is tested in the 2-norm, as it stops.
  double error_of(const Entries& x) const {
    if (!pair.is_direct)
      return distance(x, exact) / std::max(norm_of(exact), norm_of(guess.empty() ? exact : guess) * DBL_EPSILON);
    Entries errors(x.size()), scaled(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      errors[i] = (x[i] - exact[i]) / sizes[i];
      scaled[i] = exact[i] / sizes[i];
    }
    return norm_of(errors) / norm_of(scaled);
  }

  /// What errors of one roundoff in |A| |x| do to x. A direct solver does better only by chance.
  double inherent_error() const {
    double largest = DBL_EPSILON;
    for (const unsigned seed : {1, 2, 3}) {
      Entries noise = random_entries(a.size(), seed);
      for (int i = 0; i < a.size(); ++i) {
        double magnitude = 0;
        for (const auto& [j, value] : a.rows[i]) magnitude += abs(value * exact[j]);
        noise[i] *= magnitude * DBL_EPSILON / 2;
      }
      Entries x = solve_accurately(a, noise);
      for (int i = 0; i < a.size(); ++i) x[i] += exact[i];
      largest = std::max(largest, error_of(x));
    }
    return largest;
  }

  Pair pair;
  SparseRows a;
  Entries b, exact, sizes, guess;
  std::string type, pc, copying;
  int block_size = 1;

 private:
  template <class T, std::size_t count>
  T pick(const T (&choices)[count]) {
    return choices[random_() % count];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// A Gaussian kernel matrix, or one with Gaussian entries.
  SparseRows full(int order, bool is_symmetric) {
    SparseRows matrix{decltype(matrix.rows)(order)};
    const Entries entries = random_entries(order * order, random_());
    const double nugget = pick({1e-1, 1e-4, 1e-6, 1e-10});
    for (int i = 0; i < order; ++i) {
      for (int j = 0; j < order; ++j) {
        const double kernel = std::exp(-squared_abs(entries[i] - entries[j])) + (i == j) * nugget;
        matrix.rows[i][j] = is_symmetric ? kernel : entries[i * order + j];
      }
    }
    return matrix;
  }

  void scale(Entries& x) {
    decades_ = pick({2, 6, 12, 30});
    std::uniform_real_distribution<double> exponent(-0.5 * decades_, 0.5 * decades_);
    Entries rows(a.size(), 1), columns(a.size(), 1);
    const bool has_zero_boundary = random_() % 2;
    for (int i = 0; i < a.size(); ++i) {
      if (scaling_ == Scaling::rows || scaling_ == Scaling::both) rows[i] = std::pow(10, exponent(random_));
      if (scaling_ == Scaling::columns || scaling_ == Scaling::both) columns[i] = std::pow(10, exponent(random_));
      if (scaling_ == Scaling::symmetric) rows[i] = columns[i] = std::exp2(std::round(1.66 * exponent(random_)));
      x[i] *= sizes[i] = 1 / columns[i];
    }
    a = a.scaled(rows, columns);
    if (scaling_ != Scaling::penalty && scaling_ != Scaling::dirichlet) return;

    const auto is_boundary = [](int i) { return i % 5 == 1; };
    for (int i = 0; i < a.size(); ++i) {
      if (is_boundary(i) && has_zero_boundary) x[i] = 0;
      for (auto& [j, value] : a.rows[i]) {
        if (scaling_ == Scaling::penalty) {
          value += is_boundary(i) && i == j ? std::pow(10, decades_) : 0;
        } else {
          value = is_boundary(i) || is_boundary(j) ? Scalar(i == j) : value * std::pow(10, -decades_);
        }
      }
    }
  }

  std::mt19937 random_;
  Scaling scaling_ = Scaling::none;
  int decades_ = 0;
};

class RandomSystems : public KrylovTest {
 protected:
  /// Native direct solvers get a dense matrix on one rank, which is the most accurate that PETSc has.
  static Solved solve_sample(const Sample& sample, bool is_native) {
    const bool is_lapack = is_native && sample.pair.is_direct, is_shell = sample.type == MATSHELL;
    const char* type = is_lapack ? MATDENSE : is_shell ? MATAIJ : sample.type == MATAIJ ? nullptr : sample.type.c_str();
    const Scoped<Mat> matrix = make_mat(sample.a, type, is_lapack ? 1 : sample.block_size, PETSC_DECIDE,
                                        is_lapack ? PETSC_COMM_SELF : PETSC_COMM_WORLD);
    const std::string pc = sample.pc.empty() ? "" : " -pc_type " + sample.pc;
    const Scoped<KSP> ksp = make_ksp(matrix, text("-ksp_type ", is_native ? sample.pair.native : sample.pair.plugin, pc,
                                                  " -ksp_mxp_copy ", sample.copying));
    if (is_shell) ok(KSPSetOperators(ksp, make_shell(matrix), matrix));
    return solve(ksp, sample.b, is_lapack ? Entries() : sample.guess);
  }

  static int setting(const char* variable, int otherwise) {
    const char* value = std::getenv(variable);
    return value ? std::stoi(value) : otherwise;
  }
};
MXP_ON_EVERY_TARGET(RandomSystems);

TEST_P(RandomSystems, ForwardErrorsAreWithinTenTimesNatives) {
  const int first = setting("PETSCMXP_FIRST_SEED", 1000 * ranks_in());
  const int count = setting("PETSCMXP_RANDOM_SYSTEMS", ranks_in() == 1 ? 400 : 40);
  constexpr double rtol = 1e-5;  // the default
  int compared = 0, natives_luck = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const Sample sample(seed);
    SCOPED_TRACE(text("seed ", seed, ": ", sample.describe()));
    const Solved native = solve_sample(sample, true);
    const Solved plugin = solve_sample(sample, false);
    const double natives_error = native.reason > 0 ? sample.error_of(native.x) : HUGE_VAL,
                 error = sample.error_of(plugin.x);
    if (!(natives_error < 1e-2)) continue;
    ++compared;
    EXPECT_GT(plugin.reason, 0);
    if (error <= 10 * std::max(natives_error, sample.pair.is_direct ? sample.inherent_error() : rtol)) continue;

    // A Krylov method may pass its tolerance by many digits in its last step, as it does when it ends after n steps.
    EXPECT_FALSE(sample.pair.is_direct) << error << " against " << natives_error;
    Sample resumed = sample;
    resumed.guess = plugin.x;
    EXPECT_EQ(solve_sample(resumed, true).iterations, 0) << error << " against " << natives_error;
    ++natives_luck;
  }
  EXPECT_GE(compared, 3 * count / 4);
  EXPECT_LE(natives_luck, 1 + count / 200);
}

}  // namespace
}  // namespace mxp::test
