// The sparse product as options reach it, and on real matrices.
#include <cmath>
#include <cstdlib>

#include "api/error.hpp"
#include "files/files.hpp"
#include "sparse/matrices.hpp"
#include "support/properties.hpp"

namespace mxp::test {
namespace {

using ::testing::HasSubstr;

class ForcedFetch : public PetscTest {
 protected:
  static bool can_run(const std::string& path) {
    return path == "plain" || (GetParam().gpu && !GetParam().is_portable());
  }
};

double relative_residual(const Sample& a, const std::vector<Scalar>& x, const std::vector<Scalar>& b) {
  long double squares = 0, size = 0;
  for (int row = 0; row < a.rows(); ++row) {
    LongScalar r = b[row];
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      r -= static_cast<LongScalar>(a.values[k]) * x[a.columns[k]];
    squares += squared_abs(r);
    size += squared_abs(b[row]);
  }
  return static_cast<double>(std::sqrt(squares / size));
}

TEST_P(ForcedFetch, RunsInMatMultOrSaysWhyNot) {
  for (const std::string path : {"plain", "readonly", "texture"}) {
    const ScopedOptions options(target_options("-mat_type aijmxp -mxp_spmv_fetch " + path));
    const Scoped<Mat> matrix = assemble(mesh(9));
    if (can_run(path)) {
      EXPECT_TRUE(multiplies_exactly(matrix));
      EXPECT_EQ(property_of(matrix, "fetch"), path);
    } else {
      Scoped<Vec> x, y;
      ok(MatCreateVecs(matrix, x.out(), y.out()));
      EXPECT_THAT(error_of([&] { return MatMult(matrix, x, y); }), HasSubstr(path + " needs the CUDA kernel"));
    }
  }
}

TEST_P(ForcedFetch, RunsInMxpcg) {
  const Sample a = grid("diffusion7", 12);
  const std::vector<Scalar> rhs = random_vector(a.rows(), 1);
  for (const std::string path : {"plain", "readonly", "texture"}) {
    for (const char* format : {"fp32", "fp64"}) {
      if (!can_run(path)) continue;
      const Scoped<Mat> matrix = assemble(a, MATAIJMXP);
      Scoped<Vec> x, b;
      ok(MatCreateVecs(matrix, x.out(), b.out()));
      scatter(rhs, b);
      const Scoped<KSP> ksp = make_ksp(matrix, text("-ksp_type mxpcg -pc_type jacobi -ksp_rtol 1e-11 -ksp_mxp_format ",
                                                    format, " -mxp_spmv_fetch ", path));
      ok(KSPSolve(ksp, b, x));
      EXPECT_LE(relative_residual(a, gather(x), rhs), 1e-11) << path << " in " << format;
      const char* copy = format == std::string("fp64") ? " exact." : " rounded.";
      EXPECT_TRUE(has_properties(ksp, text(copy, "format=", format, copy, "fetch=", path)));
    }
  }
}

MXP_ON_EVERY_TARGET(ForcedFetch);

class RealMatrices : public PetscTest {};

/// Those of the folder that PETSCMXP_MATRICES names.
std::vector<Sample> read_real_matrices(const std::string& folder) {
  std::vector<Sample> all;
  for (const std::string& path : files::matrices_in(folder)) {
    try {
      files::Matrix file = files::read_matrix(path);
      if (!file.is_dense()) all.push_back({std::move(file.sparse), path, file.size});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("complex"));
    }
  }
  return all;
}

TEST_P(RealMatrices, MatchWithinTheBoundOfEachFormat) {
  const char* folder = std::getenv("PETSCMXP_MATRICES");
  if (!folder) GTEST_SKIP() << "PETSCMXP_MATRICES names no folder";
  static const std::vector<Sample> matrices = read_real_matrices(folder);
  ASSERT_FALSE(matrices.empty());
  const ScopedOptions options(target_options());
  int ranks = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  for (const Sample& a : matrices) {
    const std::vector<Scalar> x = random_vector(a.width, 1);
    for (const MatType type : {MATAIJ, MATAIJMXP}) {
      EXPECT_TRUE(is_product(times(assemble(a, type), x), a, x, {Format::fp64, Format::fp64})) << type;
    }
    for (const Format storage : all_formats) {
      if (ranks > 1 || storage == Format::fp64 || storage == Format::tf32 || storage == Format::fp16x2) continue;
      if (GetParam().is_portable() && !GetParam().gpu && encoding_of(storage).bits < 16)
        continue;  // a CPU has one kernel for them
      const Formats formats{storage, GetParam().is_portable() ? Format::fp64 : Format::fp32};
      EXPECT_TRUE(is_product(Converted(backend(), a, formats).times(x), a, x, formats));
    }
  }
}

MXP_ON_EVERY_TARGET(RealMatrices);

}  // namespace
}  // namespace mxp::test
