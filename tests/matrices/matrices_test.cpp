// Each Krylov method beside its native counterpart, on the real matrices in the folder that PETSCMXP_MATRICES names.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "api/error.hpp"
#include "files/files.hpp"
#include "problems/sparse.hpp"
#include "support/petsc.hpp"

namespace mxp::test {
namespace {

constexpr double tolerance = 1e-10;

struct Solve {
  KSPConvergedReason reason;
  PetscInt iterations;
  double residual;    ///< relative to |b|, from plain loops
  double attainable;  ///< the residual that a few roundings of each term would leave
};

/// Bounds on the plugin's iterations over native PETSc's.
struct IterationRatios {
  double median;
  double worst;  ///< not counting three iterations
};

class System {
 public:
  explicit System(const std::string& path) : rows_(files::read_matrix(path).sparse) {
    offsets_.assign(rows_.offsets.begin(), rows_.offsets.end());
    columns_.assign(rows_.columns.begin(), rows_.columns.end());
    values_ = rows_.values;
    const PetscInt n = rows_.rows();
    ok(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, n, n, offsets_.data(), columns_.data(), values_.data(),
                                 matrix_.out()));
    ok(MatCreateVecs(matrix_, x_.out(), b_.out()));
    scatter(problems::sparse_solution(n, 0, n), x_);
    ok(MatMult(matrix_, x_, b_));
  }

  Mat matrix() const { return matrix_; }
  std::size_t entries() const { return values_.size(); }

  bool stores_diagonal() const {
    for (int i = 0; i < rows_.rows(); ++i) {
      if (std::count(&columns_[offsets_[i]], columns_.data() + offsets_[i + 1], i) == 0) return false;
    }
    return true;
  }

  bool is_symmetric() const {
    PetscBool is_its_transpose = PETSC_FALSE;
    PetscReal norm = 0;
    ok(MatNorm(matrix_, NORM_INFINITY, &norm));
    ok(MatIsTranspose(matrix_, matrix_, 1e-14 * norm, &is_its_transpose));
    return is_its_transpose;
  }

  bool may_be_definite() const {
    PetscReal least = 0;
    ok(MatGetDiagonal(matrix_, x_));
    ok(VecMin(x_, nullptr, &least));
    return is_symmetric() && least > 0;
  }

  Solve solve(KSP ksp) const {
    Solve result{};
    ok(KSPSolve(ksp, b_, x_));
    ok(KSPGetConvergedReason(ksp, &result.reason));
    ok(KSPGetIterationNumber(ksp, &result.iterations));
    const std::vector<double> x = gather(x_), b = gather(b_);
    long double residuals = 0, scales = 0, wanted = 0;
    for (int i = 0; i < rows_.rows(); ++i) {
      long double residual = b[i], scale = std::abs(b[i]);
      wanted += residual * residual;
      for (int k = rows_.offsets[i]; k < rows_.offsets[i + 1]; ++k) {
        const long double term = static_cast<long double>(rows_.values[k]) * x[rows_.columns[k]];
        residual -= term;
        scale += std::abs(term);
      }
      residuals += residual * residual;
      scales += scale * scale;
    }
    result.residual = static_cast<double>(std::sqrt(residuals / wanted));
    result.attainable = static_cast<double>(8 * DBL_EPSILON * std::sqrt(scales / wanted));
    return result;
  }

 private:
  problems::Csr<std::int32_t> rows_;
  std::vector<PetscInt> offsets_, columns_;
  std::vector<double> values_;
  Scoped<Mat> matrix_;
  Scoped<Vec> x_, b_;
};

class RealMatrices : public PetscTest {
 protected:
  void SetUp() override {
    PetscTest::SetUp();
    if (!std::getenv("PETSCMXP_MATRICES")) GTEST_SKIP() << "PETSCMXP_MATRICES names no folder of matrices";
  }

  /// `work` bounds iterations times entries, so that a large matrix on which the method stalls does not take minutes.
  /// The portable kernels get a tenth of it.
  static void expect_to_converge_where_native_does(const std::string& method, double work, IterationRatios allowed,
                                                   const std::string& native_pc = "jacobi",
                                                   const std::string& plugin_pc = "jacobi") {
    if (GetParam().is_portable()) work /= 10;
    std::vector<double> iteration_ratios;
    for (const std::string& path : files::matrices_in(std::getenv("PETSCMXP_MATRICES"))) {
      SCOPED_TRACE(path);
      const std::unique_ptr<System> system = load(path);
      if (!system || (method == "cg" && !system->may_be_definite())) continue;
      if (native_pc == "ilu" && !system->stores_diagonal()) continue;  // an error in PETSc
      const auto solve = [&](const std::string& type, const std::string& pc, int limit) {
        return system->solve(
            make_ksp(system->matrix(), text("-ksp_type ", type, " -pc_type ", pc, " -ksp_rtol ", tolerance,
                                            " -ksp_norm_type unpreconditioned -ksp_max_it ", limit)));
      };
      const int limit = static_cast<int>(std::min(10000.0, work / system->entries()));
      const Solve native = solve(method, native_pc, limit);
      const bool is_solvable = native.reason > 0 && native.residual <= tolerance;

      const Solve plugin = solve("mxp" + method, plugin_pc, is_solvable ? 3 * limit : limit / 4);
      if (plugin.reason == KSP_CONVERGED_HAPPY_BREAKDOWN) {
        EXPECT_LE(plugin.residual, std::min(std::max(plugin.attainable, tolerance), 1e-3));
      } else if (plugin.reason > 0) {
        EXPECT_LE(plugin.residual, tolerance + std::min(plugin.attainable / 8, tolerance));
      }
      if (!is_solvable) continue;
      EXPECT_GT(plugin.reason, 0) << KSPConvergedReasons[plugin.reason] << " at " << plugin.residual << " after "
                                  << plugin.iterations << " iterations; native PETSc takes " << native.iterations;
      EXPECT_LE(plugin.iterations, allowed.worst * native.iterations + 3);
      iteration_ratios.push_back(static_cast<double>(plugin.iterations) / native.iterations);
    }
    std::sort(iteration_ratios.begin(), iteration_ratios.end());
    EXPECT_LE(iteration_ratios.at(iteration_ratios.size() / 2), allowed.median);
  }

  /// Null for a complex matrix, which must be refused as one.
  static std::unique_ptr<System> load(const std::string& path) {
    try {
      return std::make_unique<System>(path);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("the matrix is complex"));
      return nullptr;
    }
  }
};
MXP_ON_EVERY_TARGET(RealMatrices);

TEST_P(RealMatrices, Cg) { expect_to_converge_where_native_does("cg", 4e9, {.median = 1.15, .worst = 2}); }
TEST_P(RealMatrices, Gmres) { expect_to_converge_where_native_does("gmres", 3e8, {.median = 1.15, .worst = 2}); }
// BiCGStab's convergence is erratic: the order of a sum moves its counts by a tenth, and some by far more.
TEST_P(RealMatrices, Bcgs) { expect_to_converge_where_native_does("bcgs", 3e8, {.median = 1.35, .worst = 5}); }
TEST_P(RealMatrices, Ilu) {
  expect_to_converge_where_native_does("gmres", 3e8, {.median = 1.1, .worst = 2}, "ilu", "mxpilu");
}
TEST_P(RealMatrices, Icc) {
  expect_to_converge_where_native_does("cg", 1e9, {.median = 1.1, .worst = 2}, "icc", "mxpicc");
}

TEST_P(RealMatrices, Direct) {
  for (const std::string& path : files::matrices_in(std::getenv("PETSCMXP_MATRICES"))) {
    const std::unique_ptr<System> system = load(path);
    for (const char* pc : {"mxplu", "mxpcholesky"}) {
      if (!system || (pc == std::string("mxpcholesky") && !system->is_symmetric())) continue;
      const Solve direct = system->solve(make_ksp(system->matrix(), text("-ksp_type preonly -pc_type ", pc)));
      EXPECT_GT(direct.reason, 0) << pc << ' ' << path;
      EXPECT_LE(direct.residual, 8 * direct.attainable) << pc << ' ' << path;
    }
  }
}

// The worst cases are beams, on which both take hundreds of cycles.
TEST_P(RealMatrices, Amg) {
  expect_to_converge_where_native_does("cg", 4e8, {.median = 1.1, .worst = 1.6}, "gamg", "mxpamg");
}

}  // namespace
}  // namespace mxp::test
