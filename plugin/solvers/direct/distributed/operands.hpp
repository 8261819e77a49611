// The operands of the outer updates, in the format in which they are sent.
#pragma once

#include <optional>

#include "solvers/direct/distributed/block_cyclic_matrix.hpp"

namespace mxp::dense {

/// The rows of a left operand, or the columns of a right one.
template <class T>
struct Operand {
  MatrixView<T> lines;                ///< only its shape counts, if it is packed
  std::optional<PackedView> rounded;  ///< to a format that is narrower than T
  std::span<std::byte> bytes;

  /// `first` is a multiple of 32.
  Operand part(Size first, Size count) const {
    if (!rounded) return {rows_of(lines, first, count), {}, {}};
    const auto band = static_cast<int>(first / block_length);
    return {{nullptr, count, lines.columns}, rounded->from_band(band, static_cast<int>(count)), {}};
  }
};

/// A format that is narrower than T is rounded once, by the sender. The others, and complex operands, are sent as T.
template <class T>
class Operands {
 public:
  Operands(EliminationContext<T>& context, Bounds bounds)
      : context_(context), bounds_(bounds), request_(context.updates().packing(bounds)) {}

  const char* format() const;
  Size bytes(Size lines, Size depth) const;
  /// `memory` is aligned to 256 bytes.
  Operand<T> lay_out(std::byte* memory, Side side, Size lines, Size depth, bool is_line_major) const;
  void fill(MatrixView<const T> lines, const Operand<T>& operand, bool conjugates = false);
  /// c -= left right.
  void eliminate(const Operand<T>& left, const Operand<T>& right, MatrixView<T> c);

 private:
  EliminationContext<T>& context_;
  Bounds bounds_;
  std::optional<ProductRequest> request_;
};

}  // namespace mxp::dense
