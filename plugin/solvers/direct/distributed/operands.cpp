#include "solvers/direct/distributed/operands.hpp"

namespace mxp::dense {

template <class T>
const char* Operands<T>::format() const {
  return name_of(request_ ? request_->format : format_of<T>);
}

template <class T>
Size Operands<T>::bytes(Size lines, Size depth) const {
  if (!request_ || lines == 0) return lines * depth * Size{sizeof(T)};
  return context_.updates().multiplier().packed_size(*request_, lines, depth);
}

template <class T>
Operand<T> Operands<T>::lay_out(std::byte* memory, Side side, Size lines, Size depth, bool is_line_major) const {
  Operand<T> operand{
      packed(reinterpret_cast<T*>(memory), lines, depth, is_line_major), {}, bytes_of(memory, bytes(lines, depth))};
  if (request_) operand.rounded = context_.updates().multiplier().lay_out(*request_, side, lines, depth, memory);
  return operand;
}

template <class T>
void Operands<T>::fill(MatrixView<const T> lines, const Operand<T>& operand, bool conjugates) {
  const Copy how{.entries = has_complex_scalars && conjugates ? Copy::Entries::conjugates : Copy::Entries::same};
  if (!request_) return context_.pieces().copy(lines, operand.lines, how);
  if constexpr (std::is_same_v<T, float>) {
    context_.local.attempt([&] { context_.updates().multiplier().pack(*request_, lines, *operand.rounded); });
  }
}

template <class T>
void Operands<T>::eliminate(const Operand<T>& left, const Operand<T>& right, MatrixView<T> c) {
  context_.local.attempt([&] {
    request_ ? context_.updates().eliminate(*left.rounded, *right.rounded, c)
             : context_.updates().eliminate(left.lines, right.lines.transposed(), c, bounds_);
  });
}

template class Operands<Scalar32>;
template class Operands<Scalar>;

}  // namespace mxp::dense
