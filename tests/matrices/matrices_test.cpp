// Each Krylov method beside its native counterpart, on the matrices in the folder that PETSCMXP_MATRICES names.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "api/error.hpp"
#include "files/files.hpp"
#include "problems/sparse.hpp"
#include "support/petsc.hpp"
#include "support/properties.hpp"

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
    PetscInt n = rows_.rows(), own = PETSC_DECIDE, last = 0;
    ok(PetscSplitOwnership(PETSC_COMM_WORLD, &own, &n));
    MPI_Scan(&own, &last, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD);
    const int start = rows_.offsets[last - own];
    std::vector<PetscInt> offsets(rows_.offsets.begin() + last - own, rows_.offsets.begin() + last + 1);
    for (PetscInt& offset : offsets) offset -= start;
    const std::vector<PetscInt> columns(rows_.columns.begin() + start, rows_.columns.end());
    const PetscScalar* values = to_petsc(rows_.values.data() + start);
    ok(MatCreate(PETSC_COMM_WORLD, matrix_.out()));
    ok(MatSetSizes(matrix_, own, own, n, n));
    ok(MatSetType(matrix_, MATAIJ));
    ok(MatSeqAIJSetPreallocationCSR(matrix_, offsets.data(), columns.data(), values));
    ok(MatMPIAIJSetPreallocationCSR(matrix_, offsets.data(), columns.data(), values));
    ok(MatCreateVecs(matrix_, x_.out(), b_.out()));
    scatter(problems::sparse_solution(n, 0, n), x_);
    ok(MatMult(matrix_, x_, b_));
  }

  Mat matrix() const { return matrix_; }
  std::size_t entries() const { return rows_.values.size(); }

  bool is_complex() const {
    return std::ranges::any_of(rows_.values, [](Scalar value) { return imaginary_part(value) != 0; });
  }

  bool stores_diagonal() const {
    for (int i = 0; i < rows_.rows(); ++i) {
      if (!find(i, i)) return false;
    }
    return true;
  }

  bool is_symmetric(bool conjugates = false) const {
    PetscReal norm = 0;
    ok(MatNorm(matrix_, NORM_INFINITY, &norm));
    for (int i = 0; i < rows_.rows(); ++i) {
      for (int k = rows_.offsets[i]; k < rows_.offsets[i + 1]; ++k) {
        const Scalar* mirror = find(rows_.columns[k], i);
        if (!mirror || abs(rows_.values[k] - conjugate_if(conjugates, *mirror)) > 1e-14 * norm) return false;
      }
    }
    return true;
  }

  bool may_be_definite() const {
    PetscReal least = 0;
    ok(MatGetDiagonal(matrix_, x_));
    ok(VecMin(x_, nullptr, &least));
    return is_symmetric(true) && least > 0;
  }

  Solve solve(KSP ksp) const {
    Solve result{};
    ok(KSPSolve(ksp, b_, x_));
    ok(KSPGetConvergedReason(ksp, &result.reason));
    ok(KSPGetIterationNumber(ksp, &result.iterations));
    const std::vector<Scalar> x = gather(x_), b = gather(b_);
    long double residuals = 0, scales = 0, wanted = 0;
    for (int i = 0; i < rows_.rows(); ++i) {
      LongScalar residual = b[i];
      long double scale = abs(b[i]);
      wanted += squared_abs(residual);
      for (int k = rows_.offsets[i]; k < rows_.offsets[i + 1]; ++k) {
        const LongScalar term = static_cast<LongScalar>(rows_.values[k]) * x[rows_.columns[k]];
        residual -= term;
        scale += std::sqrt(squared_abs(term));
      }
      residuals += squared_abs(residual);
      scales += scale * scale;
    }
    result.residual = static_cast<double>(std::sqrt(residuals / wanted));
    result.attainable = static_cast<double>(8 * DBL_EPSILON * std::sqrt(scales / wanted));
    return result;
  }

 private:
  const Scalar* find(int row, int column) const {
    const auto first = rows_.columns.begin(), end = first + rows_.offsets[row + 1];
    const auto place = std::lower_bound(first + rows_.offsets[row], end, column);
    return place != end && *place == column ? &rows_.values[place - first] : nullptr;
  }

  problems::Csr<std::int32_t> rows_;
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
      if (native_pc != "jacobi" && method == "cg" && system->is_complex()) continue;  // PETSc's would not be Hermitian
      if (native_pc == "ilu" && !system->stores_diagonal()) continue;                 // an error in PETSc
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

  /// Null for a complex matrix if the scalars are real. It must be refused as one.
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
      if (!system || (pc == std::string("mxpcholesky") && !system->is_symmetric(true))) continue;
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

class ComplexMatrices : public RealMatrices {
 protected:
  void SetUp() override {
    MXP_SKIP_IF_REAL();
    RealMatrices::SetUp();
  }

  static System read(const char* name) { return System(text(std::getenv("PETSCMXP_MATRICES"), '/', name, ".mtx.gz")); }

  /// Each of `plugin` and `native` is a KSP type with options.
  static void expect_natives_result(const System& system, const std::string& plugin, const std::string& native,
                                    double ratio, const std::string& properties) {
    SCOPED_TRACE(plugin);
    const std::string options =
        text("-ksp_rtol ", tolerance,
             " -ksp_norm_type unpreconditioned -ksp_gmres_restart 100 -ksp_mxp_copy always -ksp_type ");
    const Solve wanted = system.solve(make_ksp(system.matrix(), options + native));
    ASSERT_GT(wanted.reason, 0);
    const Scoped<KSP> ksp = make_ksp(system.matrix(), options + plugin);
    const Solve found = system.solve(ksp);
    EXPECT_EQ(found.reason, KSP_CONVERGED_RTOL);
    EXPECT_LE(found.residual, 1.01 * tolerance);
    EXPECT_LE(found.iterations, ratio * wanted.iterations + 3) << "native PETSc takes " << wanted.iterations;
    EXPECT_TRUE(has_properties(ksp, "product=plugin " + properties));
  }

  static void expect_natives_results(const System& system, bool is_hermitian) {
    const std::string cg = is_hermitian ? "cg" : "cg -ksp_cg_type symmetric";
    // PETSc's symmetric CG gives up once the real part of p^T A p changes sign.
    const std::string twin = is_hermitian ? "cg" : "gmres";
    const std::string symmetry = text("hermitian=", is_hermitian);
    expect_natives_result(system, "mxp" + cg + " -pc_type jacobi", twin + " -pc_type jacobi", 1.5, symmetry);
    expect_natives_result(system, "mxpgmres -pc_type jacobi", "gmres -pc_type jacobi", 1.15, "method=gmres");
    expect_natives_result(system, "mxpbcgs -pc_type jacobi", "bcgs -pc_type jacobi", 2, "method=bcgs");
    expect_natives_result(system, "mxpgmres -pc_type mxpilu", "gmres -pc_type bjacobi", 1.15, "pc.factorization=ilu");
    expect_natives_result(system, "mxp" + cg + " -pc_type mxpicc", twin + " -pc_type bjacobi", 1.5, "pc." + symmetry);
    expect_natives_result(system, "mxpgmres -pc_type gamg", "gmres -pc_type gamg", 1.15, "pc.cycled_by=plugin");
    expect_natives_result(system, "mxpgmres -pc_type mxpamg", "gmres -pc_type gamg", 1.6, "pc.symmetric=1");

    const Solve native = system.solve(make_ksp(system.matrix(), "-ksp_type preonly -pc_type redundant"));
    for (const char* pc : {"mxplu", "mxpcholesky"}) {
      const Scoped<KSP> ksp = make_ksp(system.matrix(), text("-ksp_type preonly -pc_type ", pc));
      const Solve direct = system.solve(ksp);
      EXPECT_GT(direct.reason, 0) << pc;
      EXPECT_LE(direct.residual, std::max(native.residual, direct.attainable)) << pc;
      EXPECT_TRUE(has_properties(ksp, text("pc.backend=", GetParam().backend_name()))) << pc;
    }
  }
};
MXP_ON_EVERY_TARGET(ComplexMatrices);

TEST_P(ComplexMatrices, Hermitian) {
  const System system = read("mhd1280b");
  expect_natives_results(system, true);
  expect_natives_result(system, "mxpminres -pc_type jacobi", "cg -pc_type jacobi", 1.15, "method=minres");
}

TEST_P(ComplexMatrices, Symmetric) { expect_natives_results(read("pyamg_helmholtz_2D"), false); }

}  // namespace
}  // namespace mxp::test
