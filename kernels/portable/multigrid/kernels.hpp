// The Kokkos kernels of multigrid.
#pragma once

#include "api/multigrid.hpp"

namespace mxp::portable {

class Multigrid final : public MultigridKernels {
 public:
  explicit Multigrid(Runtime& runtime) : runtime_(runtime), stream_(runtime.stream()) {}

  // entries.cpp
  void invert_diagonal(const DistributedCsr& a, bool sums_rows, double negligible, const Scalar* units,
                       Scalar* inverse) override;
  RowSample sample_rows(const DistributedCsr& a, const Scalar* inverse_diagonal) override;
  void scale(const CsrBlock& a, const Scalar* rows, const Scalar* columns, Scalar* values) override;
  OwnedCsr scale_diagonal_blocks(const CsrBlock& a, int size, const Scalar* rows, const Scalar* columns) override;
  void weigh_rows(const CsrBlock& r, std::int32_t rows, const Scalar* inverse_diagonal, Scalar* weights) override;
  void multiply_dense(int order, const Scalar* a, Input x, void* y) override;
  void add(Size size, Term first, Term second, Output y) override;

  // blocks.cpp
  OwnedCsr find_blocks(const NodeRows& a) override;
  void fill_blocks(const NodeRows& a, const CsrPattern& blocks, Scalar* values) override;
  OwnedCsr expand(const NodeCsr& a) override;
  void measure_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, Scalar* values) override;

  // strength.cpp
  StrengthGraph find_strong(const CsrBlock& a, double threshold) override;
  Size count_changed_nodes(const CsrBlock& a, double threshold, const StrengthGraph& graph,
                           double least_watched) override;

  // independent_sets.cpp
  CoarseNodes choose_roots(const StrengthGraph& graph, const OtherRanks& ranks) override;
  void grow_aggregates(const StrengthGraph& graph, CoarseNodes& aggregates) override;
  CoarseNodes choose_coarse_points(const StrengthGraph& graph, const OtherRanks& ranks) override;

  // scalar_prolongator.cpp
  OwnedCsr make_tentative(std::int32_t rows, const CoarseNodes& aggregates, const Scalar* vector) override;
  void smooth_aggregates(const CsrBlock& a, const StrengthGraph& graph, const CoarseNodes& aggregates,
                         const Scalar* vector, double omega, Truncation truncation, OwnedCsr& p) override;
  OwnedCsr couple_to_coarse_points(const CsrBlock& a, const StrengthGraph& graph, const CoarseNodes& points) override;
  void interpolate_classically(const CsrBlock& a, bool is_symmetric, const StrengthGraph& graph,
                               const CoarseNodes& points, const CsrBlock& couplings, Truncation truncation,
                               OwnedCsr& p) override;

  // block_prolongator.cpp
  void orthonormalize(const CsrPattern& members, const Scalar* inverse_diagonal, const Scalar* fine,
                      OwnedCsr& tentative, Scalar* coarse) override;
  void smooth_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, double omega, const NodeCsr& tentative,
                     OwnedCsr& p) override;

  // products.cpp
  Transpose transpose_pattern(const CsrPattern& a) override;
  void transpose_values(const NodeCsr& a, const Transpose& transpose, bool conjugates, Scalar* values) override;
  bool multiply_three(const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                      GalerkinProduct& product) override;

 private:
  Runtime& runtime_;
  Stream stream_;
};

}  // namespace mxp::portable
