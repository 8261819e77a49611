#include "sparse/matrices.hpp"
#include "support/properties.hpp"

namespace mxp::test {

Scoped<Mat> assemble(const Sample& a, MatType type) {
  Scoped<Mat> matrix;
  ok(MatCreate(PETSC_COMM_WORLD, matrix.out()));
  PetscInt rows = PETSC_DECIDE, all_rows = a.rows(), last = 0;
  ok(PetscSplitOwnership(PETSC_COMM_WORLD, &rows, &all_rows));
  ok(MPI_Scan(&rows, &last, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD) == MPI_SUCCESS ? PetscErrorCode{} : PETSC_ERR_MPI);
  ok(MatSetSizes(matrix, rows, PETSC_DECIDE, all_rows, a.width));
  ok(type ? MatSetType(matrix, type) : MatSetFromOptions(matrix));

  const int start = a.offsets[last - rows];
  std::vector<PetscInt> offsets(a.offsets.begin() + last - rows, a.offsets.begin() + last + 1);
  for (PetscInt& offset : offsets) offset -= start;
  const std::vector<PetscInt> columns(a.columns.begin() + start, a.columns.end());
  ok(MatSeqAIJSetPreallocationCSR(matrix, offsets.data(), columns.data(), to_petsc(a.values.data() + start)));
  ok(MatMPIAIJSetPreallocationCSR(matrix, offsets.data(), columns.data(), to_petsc(a.values.data() + start)));
  ok(MatSetOption(matrix, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  ok(MatSetOption(matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  return matrix;
}

Sample entries_of(Mat matrix) {
  PetscInt rows = 0, width = 0, first = 0, last = 0;
  ok(MatGetSize(matrix, &rows, &width));
  ok(MatGetOwnershipRange(matrix, &first, &last));
  Sample a{{std::vector<std::int32_t>(rows + 1)}, "PETSc's entries", static_cast<int>(width)};
  const auto for_each_row = [&](const auto& visit) {
    for (PetscInt row = first; row < last; ++row) {
      PetscInt count = 0;
      const PetscInt* columns = nullptr;
      const PetscScalar* values = nullptr;
      ok(MatGetRow(matrix, row, &count, &columns, &values));
      visit(row, count, columns, values);
      ok(MatRestoreRow(matrix, row, &count, &columns, &values));
    }
  };
  const auto share = [](auto& items, MPI_Datatype unit) {
    MPI_Allreduce(MPI_IN_PLACE, items.data(), static_cast<int>(items.size()), unit, MPI_SUM, PETSC_COMM_WORLD);
  };
  for_each_row([&](PetscInt row, PetscInt count, auto, auto) { a.offsets[row + 1] = static_cast<int>(count); });
  share(a.offsets, MPI_INT32_T);
  for (PetscInt row = 0; row < rows; ++row) a.offsets[row + 1] += a.offsets[row];
  a.columns.resize(a.offsets.back());
  a.values.resize(a.offsets.back());
  for_each_row([&](PetscInt row, PetscInt count, const PetscInt* columns, const PetscScalar* values) {
    std::copy_n(columns, count, a.columns.begin() + a.offsets[row]);
    std::copy_n(from_petsc(values), count, a.values.begin() + a.offsets[row]);
  });
  share(a.columns, MPI_INT32_T);
  share(a.values, MPIU_SCALAR);
  return a;
}

std::vector<Scalar> times(Mat matrix, const std::vector<Scalar>& x) {
  Scoped<Vec> in, out;
  ok(MatCreateVecs(matrix, in.out(), out.out()));
  scatter(x, in);
  ok(VecSet(out, 1e300));
  ok(MatMult(matrix, in, out));
  return gather(out);
}

std::string info_of(Mat matrix) {
  return capture_view(PETSC_COMM_WORLD, [&](PetscViewer viewer) {
    ok(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
    ok(MatView(matrix, viewer));
    return PetscViewerPopFormat(viewer);
  });
}

::testing::AssertionResult multiplies_exactly(Mat matrix) {
  PetscInt width = 0;
  ok(MatGetSize(matrix, nullptr, &width));
  const std::vector<Scalar> x = random_vector(width, 1), y = times(matrix, x);
  if (auto ran = has_properties(matrix, "product=plugin format=fp64"); !ran) return ran;
  return is_product(y, entries_of(matrix), x, {Format::fp64, Format::fp64});
}

}  // namespace mxp::test
