#include "solvers/krylov/work_system.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "formats/integers.hpp"

namespace mxp {
namespace {

/// Kernels that apply a diagonal as they go take r . p for 0. The rounding errors of far larger rows would belie that.
constexpr Real widest_fused_diagonal = 1e14;

class ExactMatrix final : public WorkMatrix {
 public:
  ExactMatrix(const VectorSpace& space, Operator& a)
      : kernels_(space.kernels()), extent_{space.size, Format::fp64}, a_(a) {}

  void multiply(const SparseProduct& product) override {
    if (WorkMatrix* const compressed = a_.matrix_for_iteration()) return compressed->multiply(product);
    a_.apply(static_cast<const Scalar*>(product.x), static_cast<Scalar*>(product.y));
    if (product.dot) kernels_.dot(extent_, product.weights, product.y, product.dot, product.conjugates_weights);
  }

  bool is_recordable() const override { return a_.is_recordable(); }

 private:
  VectorKernels& kernels_;
  Extent extent_;
  Operator& a_;
};

}  // namespace

WorkSystem::WorkSystem(const VectorSpace& space, Format work, WorkMatrix& matrix, WorkScaling scaling,
                       Preconditioner* m, PcSide side)
    : space_(space), extent_(space.extent(work)), matrix_(&matrix), scaling_(scaling), m_(m), side_(side) {}

WorkSystem::WorkSystem(const VectorSpace& space, Operator& a, Preconditioner* m, PcSide side)
    : space_(space),
      extent_(space.extent(Format::fp64)),
      exact_(std::make_unique<ExactMatrix>(space, a)),
      matrix_(exact_.get()),
      m_(m),
      side_(side) {}

bool WorkSystem::is_recordable() const {
  return space_.communicator.size() == 1 && matrix_->is_recordable() && (!m_ || m_->is_recordable());
}

bool WorkSystem::can_skip_steps() const { return !m_ || m_->diagonal(); }

Buffer<std::byte> WorkSystem::make_vector(const char* label, Size count) const {
  Buffer<std::byte> vectors(space_.backend.runtime, count * stride() * entry_bytes(extent_.format), label);
  if (is_exact() && count == 1) vectors.zero();  // PETSc's callbacks may read the vector that they are to fill
  return vectors;
}

/// The scaled residual has the natural norm. These weights give it the other two, up to a factor.
Buffer<std::byte> WorkSystem::make_norm_weights(Norm norm) const {
  if (!scaling_.is_symmetric_diagonal || norm == Norm::natural) return {};
  const Scalar* scale = scaling_.rows;
  Buffer<Scalar> inverse;
  if (norm == Norm::unpreconditioned) {
    inverse = space_.make_vector("norm weights");
    space_.kernels().map(space_.size, 1, Function::reciprocal, scale, inverse.data());
    scale = inverse.data();
  }
  Buffer<std::byte> weights = make_vector("norm weights");
  const Real largest = norm == Norm::unpreconditioned ? 1 / scaling_.least : scaling_.greatest;
  space_.kernels().scale(space_.size, 1 / largest, scale, {weights.data(), extent_.format});
  return weights;
}

Buffer<std::byte> WorkSystem::copy_diagonal() const {
  if (!is_exact() || !m_ || !m_->diagonal()) return {};
  const Survey found = space_.kernels().survey(space_.size, 1, nullptr, *m_->diagonal());
  std::array extremes{-found.least, found.greatest};
  space_.communicator.maximum(extremes);
  const Real ratio = -extremes[0] / extremes[1];
  if (!(ratio > 1 / widest_fused_diagonal && ratio < widest_fused_diagonal)) return {};
  Buffer<std::byte> diagonal = make_vector("diagonal");
  space_.copy(*m_->diagonal(), reinterpret_cast<Scalar*>(diagonal.data()));
  return diagonal;
}

/// An odd number of blocks keeps the same entries of successive vectors out of one cache set.
Size WorkSystem::stride() const {
  constexpr Size block = 32;
  return (ceil_div(space_.size, block) | 1) * block;
}

Real WorkSystem::narrow(const Residual& residual, void* r) const {
  const bool is_left = side_ == PcSide::left;
  const Scalar* from = is_left && residual.m_r ? residual.m_r : residual.r;
  const Scalar* scale = is_left ? nullptr : scaling_.rows;
  const Real norm = is_left                          ? residual.norm
                    : scaling_.is_symmetric_diagonal ? space_.norms(from, scale).two
                                                     : residual.two_norm;
  const Real divisor = std::max(norm, std::numeric_limits<Real>::min());
  space_.kernels().combine(space_.size, nullptr, 1 / divisor, scale, from, {r, extent_.format});
  return is_left && m_ ? divisor : divisor * scaling_.unit;
}

bool WorkSystem::reuse_preconditioned(const Residual& residual) {
  const bool is_of_use = has_preconditioner() && !m_->diagonal() && std::isnormal(residual.two_norm);
  known_factor_ = 1 / residual.two_norm / scaling_.unit;
  known_m_r_ = is_of_use && std::isnormal(known_factor_) ? residual.m_r : nullptr;
  return known_m_r_ != nullptr;
}

void WorkSystem::add_correction(const Scalar* x, Real factor, const void* y, Scalar* sum) const {
  space_.kernels().combine(space_.size, x, factor, scaling_.columns, {y, extent_.format}, sum);
}

void WorkSystem::dot_here(const void* x, const void* y, Scalar* result, bool conjugates) const {
  space_.kernels().dot({extent_.size, extent_.format}, x, y, result, conjugates);
}

void WorkSystem::multiply(const SparseProduct& product) {
  if (!m_ || side_ == PcSide::right) return matrix_->multiply(product);
  if (product_.empty()) space_.communicator.check_collectively([&] { product_ = make_vector("product"); });
  matrix_->multiply({.x = product.x, .y = product_.data(), .skip = product.skip});
  precondition(product_.data(), product.y);
  if (product.dot) dot_here(product.weights, product.y, product.dot, product.conjugates_weights);
}

void WorkSystem::multiply_with_squares(SparseProduct product, Scalar* squares) {
  if (matrix_->sums_squares()) product.squares = squares;
  matrix_->multiply(product);
  if (!product.squares) dot_here(product.y, product.y, squares);
}

void WorkSystem::precondition(const void* r, void* z) {
  if (known_m_r_)
    return space_.kernels().scale(space_.size, known_factor_, std::exchange(known_m_r_, nullptr), {z, extent_.format});
  if (extent_.format == Format::fp64) {
    auto* wide_z = static_cast<Scalar*>(z);
    const auto* wide_r = static_cast<const Scalar*>(r);
    side_ == PcSide::right ? m_->apply_flexibly(wide_r, wide_z) : m_->apply(wide_r, wide_z);
    if (scaling_.unit != 1) space_.kernels().scale(space_.size, 1 / scaling_.unit, wide_z, wide_z);
    return;
  }
  if (m_->apply_rounded(static_cast<const Scalar32*>(r), 1 / scaling_.unit, static_cast<Scalar32*>(z))) return;
  space_.provide(wide_r_, "preconditioner's input");
  space_.provide(wide_z_, "preconditioner's output");
  space_.kernels().scale(space_.size, 1, {r, extent_.format}, wide_r_.data());
  m_->apply(wide_r_.data(), wide_z_.data());
  space_.kernels().scale(space_.size, 1 / scaling_.unit, wide_z_.data(), {z, extent_.format});
}

}  // namespace mxp
