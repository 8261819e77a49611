#include "petsc/access/nest.hpp"

#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

struct NestBlocks {
  explicit NestBlocks(Mat nest) {
    Mat** by_row = nullptr;
    call(MatNestGetSubMats(nest, &rows, &columns, &by_row));
    for (PetscInt i = 0; i < rows; ++i) all.insert(all.end(), by_row[i], by_row[i] + columns);
  }

  PetscInt rows = 0, columns = 0;
  std::vector<Mat> all;  ///< row by row, and null where a block is zero
};

/// The matrix behind a virtual transpose, with or without conjugation. Null for any other block.
Mat behind_transpose(Mat block) {
  Mat behind = nullptr;
  if (has_type(block, MATTRANSPOSEVIRTUAL)) call(MatTransposeGetMat(block, &behind));
  if (has_type(block, MATHERMITIANTRANSPOSEVIRTUAL)) call(MatHermitianTransposeGetMat(block, &behind));
  return behind;
}

}  // namespace

std::vector<Mat> leaves_of(Mat matrix) {
  if (!has_type(matrix, MATNEST)) return {matrix};
  std::vector<Mat> leaves;
  for (Mat block : NestBlocks(matrix).all) {
    if (!block) continue;
    if (Mat behind = behind_transpose(block)) block = behind;
    for (Mat leaf : leaves_of(block)) leaves.push_back(leaf);
  }
  return leaves;
}

/// MatConvert() of a nest knows only some types of block, and none of the scaling that a virtual transpose may carry.
Owned<Mat> merge_blocks(Mat nest, const std::function<Owned<Mat>(Mat)>& to_aij) {
  NestBlocks blocks(nest);
  std::vector<Owned<Mat>> converted;
  for (Mat& block : blocks.all) {
    if (!block) continue;
    Owned<Mat> stored = Owned<Mat>::share(block);
    if (behind_transpose(block)) call(MatConvert(block, MATAIJ, MAT_INITIAL_MATRIX, stored.out()));
    block = converted.emplace_back(to_aij(stored));
  }
  std::vector<IS> rows(blocks.rows), columns(blocks.columns);
  call(MatNestGetISs(nest, rows.data(), columns.data()));
  Owned<Mat> plain, merged;
  call(MatCreateNest(comm_of(nest), blocks.rows, rows.data(), blocks.columns, columns.data(), blocks.all.data(),
                     plain.out()));
  call(MatConvert(plain, MATAIJ, MAT_INITIAL_MATRIX, merged.out()));
  return merged;
}

}  // namespace mxp::petsc
