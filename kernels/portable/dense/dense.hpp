// The dense kernels that run on any back end. api/dense.hpp and api/pieces.hpp give their formulas.
#pragma once

#include <memory>

#include "api/dense.hpp"
#include "api/pieces.hpp"

namespace mxp::portable {

void survey_rows(Runtime& runtime, MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey);
void multiply_dense(Runtime& runtime, MatrixView<const Scalar> a, const DenseProduct& product);
void column_norms(Runtime& runtime, MatrixView<const Scalar> block, MatrixView<const Scalar> weights, double* norms);
void find_norms(Runtime& runtime, MatrixView<const Scalar32> block, BlockNorms* norms);
void invert_diagonal_blocks(Stream stream, const Triangle<Scalar32>& triangle, Size block, Scalar32* inverses);
void factor_and_invert(Stream stream, const UnpivotedBlock& block);

template <class T>
std::unique_ptr<Conversions<T>> make_conversions(Stream stream);

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(Stream stream, const char* reason);

std::shared_ptr<PieceKernels> make_piece_kernels(Stream stream);

}  // namespace mxp::portable
