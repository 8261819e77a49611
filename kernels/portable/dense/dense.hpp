// The dense kernels that run on any back end. api/dense.hpp gives their formulas.
#pragma once

#include <memory>

#include "api/dense.hpp"

namespace mxp::portable {

void survey_rows(Runtime& runtime, MatrixView<const double> a, double* survey);
void multiply_dense(Runtime& runtime, MatrixView<const double> a, const DenseProduct& product);
void column_norms(Runtime& runtime, MatrixView<const double> block, const double* scale, double* norms);

template <class T>
std::unique_ptr<Conversions<T>> make_conversions(Stream stream);

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(Stream stream, const char* reason);

}  // namespace mxp::portable
