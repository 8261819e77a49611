// The kernels of sparse direct solvers that run on any back end. api/fronts.hpp gives their formulas.
#pragma once

#include "api/fronts.hpp"

namespace mxp::portable {

/// A module overrides what it specializes.
template <class T>
class BatchedFronts : public FrontOperations<T> {
 public:
  explicit BatchedFronts(Stream stream) : stream_(stream) {}

  void place_entries(const Fronts<T>& all, const std::int32_t* owners, const CsrBlock& a, const Lines& rows,
                     const Lines& columns) override;
  void extend_add(const Fronts<T>& all, const FrontBatch& batch) override;
  void invert_blocks(const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                     PivotReport* report) override;
  void multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) override;
  void apply_signs(const T* signs, MatrixView<const T> b, T* to) override;

  void load(const Fronts<T>& all, Size size, Real factor, const Lines& lines, const Scalar* b) override;
  void solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override;
  void solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override;
  void store(const Fronts<T>& all, const std::int32_t* owners, Size size, Real factor, const Lines& lines,
             Scalar* x) override;

  KernelFamily family() const override { return KernelFamily::portable; }

 protected:
  Stream stream_;
};

class CsrKernels : public FrontKernels {
 public:
  explicit CsrKernels(Runtime& runtime) : runtime_(runtime) {}

  void survey_lines(const CsrPattern& pattern, const CsrValues& values, const LineSurvey& survey) override;
  Mirroring mirror_upper_triangle(const CsrPattern& pattern, bool is_hermitian, Scalar* values) override;
  bool is_hermitian(const CsrBlock& a) override;
  void multiply(const CsrBlock& a, const CsrProduct& product) override;

  void make(std::unique_ptr<FrontOperations<Scalar32>>& operations) override;
  void make(std::unique_ptr<FrontOperations<Scalar>>& operations) override;

 private:
  Runtime& runtime_;
};

}  // namespace mxp::portable
