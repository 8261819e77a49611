// Matrices that a test fills and reads on the host and hands to a back end.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "api/buffer.hpp"
#include "api/dense.hpp"
#include "support/scalars.hpp"

namespace mxp::test {

/// Row-major, with gaps between the rows. The parts of its entries start as standard normal numbers.
template <class T>
class Array {
 public:
  Array(Size rows, Size columns, unsigned seed, Size stride = 0)
      : rows_(rows), columns_(columns), stride_(stride ? stride : (columns / 32 + 1) * 32), host_(rows * stride_) {
    std::mt19937 generator(seed);
    std::normal_distribution<RealOf<T>> normal;
    std::generate_n(parts_at(host_.data()), host_.size() * parts_of<T>, [&] { return normal(generator); });
  }

  T& operator()(Size i, Size j) { return host_[i * stride_ + j]; }
  T operator()(Size i, Size j) const { return host_[i * stride_ + j]; }

  MatrixView<T> send(Runtime& runtime) {
    sent_ = Buffer<T>(runtime, host_, "test matrix");
    return {sent_.data(), rows_, columns_, stride_, 1};
  }
  /// What has become of the entries that were sent.
  Array fetch() const { return Array(*this, sent_.to_host()); }

  void swap_rows(Size i, Size j) { std::swap_ranges(&(*this)(i, 0), &(*this)(i, 0) + columns_, &(*this)(j, 0)); }
  bool operator==(const Array& other) const { return host_ == other.host_; }

 private:
  Array(const Array& shape, std::vector<T> host)
      : rows_(shape.rows_), columns_(shape.columns_), stride_(shape.stride_), host_(std::move(host)) {}

  Size rows_;
  Size columns_;
  Size stride_;
  std::vector<T> host_;
  Buffer<T> sent_;
};

/// Keeps the largest of some errors, and any NaN.
struct Worst {
  void operator()(Scalar error) { value = std::isnan(value) || abs(error) <= value ? value : abs(error); }
  double value = 0;
};

}  // namespace mxp::test
