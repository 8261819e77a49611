// Triangular solves with a narrow front, whose time would otherwise go to the ends of short loops. The loops here have
// no ends: they take whole vectors, read past the end of a column, and multiply what they find there by zero.
#pragma once

#include <cstring>

#include "api/front_layout.hpp"

namespace mxp::x86 {

template <class T, int Bytes>
class NarrowSolve {
 public:
  static constexpr int largest_order = 1024;

  NarrowSolve(const Fronts<T>& all, const Front& front, bool transposed)
      : strip_(all, front, 0, transposed), pivots_(front.pivots), others_(front.update_order()) {}

  void forward() {
    dots(strip_.lower_inverse, pad(strip_.top, pivots_),
         [&](int j, T dot) { y_[j] = strip_.y[j] = signed_by(j, dot); });
    combine_columns(strip_.lower);
    for (int i = 0; i < others_; ++i) strip_.below[i] -= work_[i];
  }

  /// Leaves the solution in y too.
  void backward() {
    dots(strip_.upper, pad(strip_.below, others_), [&](int j, T dot) { y_[j] = strip_.y[j] - signed_by(j, dot); });
    combine_columns(strip_.upper_inverse);
    for (int i = 0; i < pivots_; ++i) strip_.y[i] = strip_.top[i] = work_[i];
  }

 private:
  static constexpr int lanes = Bytes / sizeof(T);
  typedef T Vector __attribute__((vector_size(Bytes), aligned(sizeof(T)), may_alias));  // NOLINT(modernize-use-using)

  static const Vector& at(const T* entries) { return *reinterpret_cast<const Vector*>(entries); }
  static Vector& at(T* entries) { return *reinterpret_cast<Vector*>(entries); }

  static T sum_of(const Vector& vector) {
    T parts[lanes];
    std::memcpy(parts, &vector, Bytes);
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) parts[k] += parts[k + half];
    }
    return parts[0];
  }

  T signed_by(int j, T value) const { return strip_.signs ? strip_.signs[j] * value : value; }

  const T* pad(const T* x, int count) {
    for (int i = 0; i < count; i += lanes) at(work_ + i) = at(x + i);
    at(work_ + count) = Vector{};
    return work_;
  }

  /// Calls take(j, dot) for each column.
  template <class Take>
  static void dots(MatrixView<const T> a, const T* x, const Take& take) {
    for (int j = 0; j < a.columns; j += 2) {
      const int next = std::min<int>(j + 1, a.columns - 1);
      const T *const left = a.data + j * a.column_stride, *const right = a.data + next * a.column_stride;
      Vector first{}, second{};
      for (int i = 0; i < a.rows; i += lanes) first += at(left + i) * at(x + i), second += at(right + i) * at(x + i);
      take(j, sum_of(first));
      if (next > j) take(next, sum_of(second));
    }
  }

  /// work = a y.
  void combine_columns(MatrixView<const T> a) {
    for (int i = 0; i < a.rows; i += lanes) at(work_ + i) = Vector{};
    for (int j = 0; j < a.columns; j += 2) {
      const bool is_pair = j + 1 < a.columns;
      const T *const left = a.data + j * a.column_stride, *const right = left + is_pair * a.column_stride;
      const T first = y_[j], second = is_pair ? y_[j + 1] : 0;
      for (int i = 0; i < a.rows; i += lanes) at(work_ + i) += at(left + i) * first + at(right + i) * second;
    }
  }

  SolveStrip<T> strip_;
  int pivots_, others_;
  T y_[narrow_front];
  alignas(Bytes) T work_[largest_order + lanes];
};

}  // namespace mxp::x86
