#include <petscdmda.h>

#include "api/error.hpp"
#include "sparse/matrices.hpp"
#include "support/properties.hpp"

namespace mxp::test {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr Formats exact{Format::fp64, Format::fp64};

class Aijmxp : public PetscTest {
 protected:
  const ScopedOptions options_{target_options("-mat_type aijmxp")};
};

void assemble_again(Mat matrix) {
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

TEST_P(Aijmxp, MultipliesAndAddsOnEveryShape) {
  for (const Sample& a : samples()) {
    const Scoped<Mat> matrix = assemble(a);
    const std::vector<Scalar> x = random_vector(a.width, 1), b = random_vector(a.rows(), 2);
    EXPECT_TRUE(is_product(times(matrix, x), a, x, exact));
    EXPECT_TRUE(has_properties(matrix, "product=plugin format=fp64")) << a.name;

    Scoped<Vec> in, addend, out;
    ok(MatCreateVecs(matrix, in.out(), addend.out()));
    ok(VecDuplicate(addend, out.out()));
    scatter(x, in);
    scatter(b, addend);
    ok(MatMultAdd(matrix, in, addend, out));
    EXPECT_TRUE(is_product(gather(out), a, x, exact, b));
    ok(MatMultAdd(matrix, in, addend, addend));
    EXPECT_TRUE(is_product(gather(addend), a, x, exact, b));
  }
}

TEST_P(Aijmxp, OnlyTheHermitianTransposeConjugates) {
  for (const Sample& a : {grid("convection", 6), mesh(6), with_lengths(std::vector<int>(70, 4), 90)}) {
    const Scoped<Mat> matrix = assemble(a);
    ASSERT_TRUE(multiplies_exactly(matrix));
    const std::vector<Scalar> x = random_vector(a.rows(), 1);
    Scoped<Vec> in, out;
    ok(MatCreateVecs(matrix, out.out(), in.out()));
    scatter(x, in);
    for (const bool conjugates : {false, true}) {
      std::vector<Scalar> expected(a.width);
      std::vector<Real> sizes(a.width);
      for (int row = 0; row < a.rows(); ++row) {
        for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
          expected[a.columns[k]] += conjugate_if(conjugates, a.values[k]) * x[row];
          sizes[a.columns[k]] += abs(a.values[k] * x[row]);
        }
      }
      ok(conjugates ? MatMultHermitianTranspose(matrix, in, out) : MatMultTranspose(matrix, in, out));
      const std::vector<Scalar> found = gather(out);
      for (int j = 0; j < a.width; ++j) MXP_EXPECT_CLOSE(found[j], expected[j], 1e-14 * sizes[j]) << a.name;
    }
  }
}

TEST_P(Aijmxp, BuildsOnTheTypeOfItsBackEndAndNamesItsKernel) {
  const Scoped<Mat> matrix = assemble(grid("diffusion7", 17));
  ASSERT_TRUE(multiplies_exactly(matrix));
  MatType type = nullptr;
  VecType vectors = nullptr;
  ok(MatGetType(matrix, &type));
  ok(MatGetVecType(matrix, &vectors));
  EXPECT_THAT(type, EndsWith(has_device_types() ? "aijcusparse" : "aij"));
  EXPECT_STREQ(vectors, has_device_types() ? VECCUDA : VECSTANDARD);
  EXPECT_TRUE(
      has_properties(matrix, text("backend=", GetParam().backend_name(), " kernels=", name_of(kernel_family()))));
  EXPECT_THAT(info_of(matrix), HasSubstr("aijmxp: fp64 values"));
}

TEST_P(Aijmxp, NoticesEveryChangeOfValuesAndOnlyRefreshes) {
  const Sample a = mesh(5, 3);
  const Scoped<Mat> matrix = assemble(a), other = assemble(a);
  ok(MatSetOption(matrix, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  ok(MatSetOption(matrix, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  ok(MatStoreValues(matrix));
  Scoped<Vec> scales;
  ok(MatCreateVecs(matrix, scales.out(), nullptr));
  scatter(random_vector(a.rows(), 2), scales);
  const PetscInt row = a.rows() / 2;
  Mat local = nullptr;
  ok(MatGetDiagonalBlock(matrix, &local));
  const auto write_through = [&](auto get, auto restore) {
    PetscScalar* values = nullptr;
    MatInfo info{};
    ok(MatGetInfo(local, MAT_LOCAL, &info));
    ok(get(local, &values));
    std::fill_n(values, static_cast<int>(info.nz_used), get == MatSeqAIJGetArray ? 7 : 8);
    return restore(local, &values);
  };

  const std::vector<std::pair<const char*, std::function<PetscErrorCode()>>> changes{
      {"MatScale", [&] { return MatScale(matrix, 3); }},
      {"MatConjugate", [&] { return has_complex_scalars ? MatConjugate(matrix) : MatScale(matrix, -1); }},
      {"MatRealPart", [&] { return has_complex_scalars ? MatRealPart(matrix) : MatScale(matrix, -1); }},
      {"MatShift", [&] { return MatShift(matrix, 2); }},
      {"MatDiagonalScale left", [&] { return MatDiagonalScale(matrix, scales, nullptr); }},
      {"MatDiagonalScale right", [&] { return MatDiagonalScale(matrix, nullptr, scales); }},
      {"MatDiagonalSet", [&] { return MatDiagonalSet(matrix, scales, INSERT_VALUES); }},
      {"MatAXPY", [&] { return MatAXPY(matrix, 2, other, SAME_NONZERO_PATTERN); }},
      {"MatAXPY of a subset", [&] { return MatAXPY(matrix, 2, other, SUBSET_NONZERO_PATTERN); }},
      {"MatAYPX", [&] { return MatAYPX(matrix, 2, other, SAME_NONZERO_PATTERN); }},
      {"MatZeroRows", [&] { return MatZeroRows(matrix, 1, &row, 5, nullptr, nullptr); }},
      {"MatZeroRowsColumns", [&] { return MatZeroRowsColumns(matrix, 1, &row, 6, nullptr, nullptr); }},
      {"MatImaginaryPart", [&] { return has_complex_scalars ? MatImaginaryPart(matrix) : MatScale(matrix, -1); }},
      {"MatZeroEntries", [&] { return MatZeroEntries(matrix); }},
      {"MatCopy", [&] { return MatCopy(other, matrix, SAME_NONZERO_PATTERN); }},
      {"MatSeqAIJGetArray", [&] { return write_through(MatSeqAIJGetArray, MatSeqAIJRestoreArray); }},
      {"MatSeqAIJGetArrayWrite", [&] { return write_through(MatSeqAIJGetArrayWrite, MatSeqAIJRestoreArrayWrite); }},
      {"MatScale of a block", [&] { return MatScale(local, 3); }},
      {"MatSetValue",
       [&] {
         ok(MatSetValue(matrix, row, row, 1, ADD_VALUES));
         assemble_again(matrix);
         return PetscErrorCode{};
       }},
      {"MatRetrieveValues", [&] { return MatRetrieveValues(matrix); }},
  };
  ASSERT_TRUE(multiplies_exactly(matrix));
  ASSERT_TRUE(multiplies_exactly(matrix));
  EXPECT_TRUE(has_properties(matrix, "conversions=1 refreshes=0"));
  for (const auto& [name, change] : changes) {
    ok(change());
    EXPECT_TRUE(multiplies_exactly(matrix)) << name;
  }
  EXPECT_TRUE(has_properties(matrix, text("conversions=1 refreshes=", changes.size())));
}

TEST_P(Aijmxp, FollowsChangesOfPattern) {
  const Sample a = grid("convection", 6);
  const Scoped<Mat> matrix = assemble(a), other = assemble(mesh(6));
  ASSERT_TRUE(multiplies_exactly(matrix));
  ok(MatSetValue(matrix, 0, a.rows() - 1, 1, ADD_VALUES));
  assemble_again(matrix);
  EXPECT_TRUE(multiplies_exactly(matrix));
  const PetscInt row = 100;
  ok(MatZeroRows(matrix, 1, &row, 2, nullptr, nullptr));
  EXPECT_TRUE(multiplies_exactly(matrix));
  ok(MatAXPY(matrix, 2, other, DIFFERENT_NONZERO_PATTERN));
  EXPECT_TRUE(multiplies_exactly(matrix));
  Mat same = matrix;
  ok(MatTranspose(matrix, MAT_INPLACE_MATRIX, &same));
  EXPECT_TRUE(multiplies_exactly(matrix));
}

TEST_P(Aijmxp, TakesCoordinateInsertionAndAssemblyWithoutPreallocation) {
  for (const bool by_coordinates : {true, false}) {
    Scoped<Mat> matrix;
    ok(MatCreate(PETSC_COMM_WORLD, matrix.out()));
    ok(MatSetSizes(matrix, PETSC_DECIDE, PETSC_DECIDE, 40, 40));
    ok(MatSetFromOptions(matrix));
    const std::vector<PetscInt> rows{0, 5, 5, 39}, columns{39, 5, 6, 0};
    std::vector<PetscInt> i = rows, j = columns;
    ok(by_coordinates ? MatSetPreallocationCOO(matrix, 4, i.data(), j.data()) : MatSetUp(matrix));
    for (const unsigned seed : {1, 2}) {
      const std::vector<Scalar> values = random_vector(4, seed);
      if (by_coordinates) {
        ok(MatSetValuesCOO(matrix, to_petsc(values.data()), ADD_VALUES));
      } else {
        for (int k = 0; k < 4; ++k) ok(MatSetValue(matrix, rows[k], columns[k], petsc_scalar(values[k]), ADD_VALUES));
        assemble_again(matrix);
      }
      EXPECT_TRUE(multiplies_exactly(matrix));
      EXPECT_EQ(entries_of(matrix).values.size(), 4);
    }
  }
}

TEST_P(Aijmxp, DuplicatesAreIndependent) {
  const Sample a = mesh(6);
  Scoped<Mat> matrix = assemble(a), copy;
  ASSERT_TRUE(multiplies_exactly(matrix));
  ok(MatDuplicate(matrix, MAT_COPY_VALUES, copy.out()));
  ok(MatScale(matrix, 2));
  matrix = {};
  EXPECT_TRUE(multiplies_exactly(copy));
  EXPECT_EQ(entries_of(copy).values, a.values);
}

TEST_P(Aijmxp, ConvertsFromOtherTypesAndKeepsValuesWhenItsTypeIsSetAgain) {
  const Sample a = mesh(6);
  for (const MatType type : {MATAIJ, MATBAIJ, MATDENSE}) {
    Scoped<Mat> source, converted;
    ok(MatConvert(assemble(a, MATAIJ), type, MAT_INITIAL_MATRIX, source.out()));
    ok(MatConvert(source, MATAIJMXP, MAT_INITIAL_MATRIX, converted.out()));
    EXPECT_TRUE(multiplies_exactly(converted)) << type;
    EXPECT_TRUE(has_properties(source, "product= backend="));
    const std::vector<Scalar> x = random_vector(a.width, 1);
    EXPECT_TRUE(is_product(times(converted, x), a, x, exact)) << type;
  }
  const Scoped<Mat> matrix = assemble(a, MATAIJ), target = assemble(a);
  ok(MatScale(target, 2));
  ASSERT_TRUE(multiplies_exactly(target));
  Mat reused = target;
  ok(MatConvert(matrix, MATAIJMXP, MAT_REUSE_MATRIX, &reused));
  EXPECT_TRUE(multiplies_exactly(target));
  EXPECT_EQ(entries_of(target).values, a.values);
  for (int round = 0; round < 2; ++round) {
    ok(MatSetFromOptions(matrix));
    EXPECT_TRUE(multiplies_exactly(matrix));
    EXPECT_EQ(entries_of(matrix).values, a.values);
  }
}

TEST_P(Aijmxp, ConvertsToOtherTypes) {
  const Sample a = mesh(6);
  const std::vector<Scalar> x = random_vector(a.width, 1);
  for (const MatType type : {MATBAIJ, MATDENSE, MATAIJPERM}) {
    const Scoped<Mat> matrix = assemble(a);
    ASSERT_TRUE(multiplies_exactly(matrix));
    Mat same = matrix;
    ok(MatConvert(matrix, type, MAT_INPLACE_MATRIX, &same));
    EXPECT_TRUE(is_product(times(matrix, x), a, x, exact)) << type;
    EXPECT_THAT(info_of(matrix), HasSubstr(type));
    if (type != std::string(MATAIJPERM)) {  // which on several ranks converts only the blocks, and keeps the product
      EXPECT_TRUE(has_properties(matrix, "product=")) << type;
    }
  }
}

TEST_P(Aijmxp, StaysCompressedWhenBoundToTheCpuAndBack) {
  const Scoped<Mat> matrix = assemble(mesh(6));
  for (const PetscBool is_bound : {PETSC_TRUE, PETSC_FALSE}) {
    ok(MatBindToCPU(matrix, is_bound));
    ok(MatScale(matrix, 2));
    EXPECT_TRUE(multiplies_exactly(matrix));
  }
}

TEST_P(Aijmxp, ComesFromADmAndServesNativeSolvers) {
  for (const std::string pc : {"jacobi", "bjacobi", "asm", "gamg"}) {
    const ScopedOptions options(
        target_options("-dm_mat_type aijmxp -ksp_type gmres -ksp_pc_side right -pc_type " + pc));
    Scoped<DM> mesh;
    Scoped<Mat> matrix;
    ok(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 14, 14, PETSC_DECIDE,
                    PETSC_DECIDE, 1, 1, nullptr, nullptr, mesh.out()));
    ok(DMSetFromOptions(mesh));
    ok(DMSetUp(mesh));
    ok(DMCreateMatrix(mesh, matrix.out()));
    Sample a = entries_of(matrix);
    PetscInt first = 0, last = 0;
    ok(MatGetOwnershipRange(matrix, &first, &last));
    for (int row = 0; row < a.rows(); ++row) {
      for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
        a.values[k] = a.columns[k] == row ? 4.1 : -1;
        if (row >= first && row < last)
          ok(MatSetValue(matrix, row, a.columns[k], petsc_scalar(a.values[k]), INSERT_VALUES));
      }
    }
    assemble_again(matrix);

    Scoped<KSP> ksp;
    Scoped<Vec> x, b;
    ok(MatCreateVecs(matrix, x.out(), b.out()));
    const std::vector<Scalar> expected = random_vector(a.rows(), 3);
    scatter(times(matrix, expected), b);
    ok(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
    ok(KSPSetOperators(ksp, matrix, matrix));
    ok(KSPSetTolerances(ksp, 1e-12, 0, 1e4, 500));
    ok(KSPSetFromOptions(ksp));
    ok(KSPSolve(ksp, b, x));
    const std::vector<Scalar> found = gather(x);
    for (int row = 0; row < a.rows(); ++row) MXP_EXPECT_CLOSE(found[row], expected[row], 1e-8) << pc;
    Scoped<Mat> copy;
    ok(MatConvert(matrix, MATSAME, MAT_INITIAL_MATRIX, copy.out()));  // which leaves the DMDA's own view behind
    EXPECT_TRUE(multiplies_exactly(copy));
  }
}

MXP_ON_EVERY_TARGET(Aijmxp);

}  // namespace
}  // namespace mxp::test
