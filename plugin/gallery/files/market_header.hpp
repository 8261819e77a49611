// The lines of a Matrix Market file up to its sizes, with what AmgX and Lis add to them.
#pragma once

#include "files/assembly.hpp"
#include "files/lines.hpp"

namespace mxp::files {

enum class Dialect { plain, amgx, lis };

struct MarketHeader {
  DeclaredSize size{};
  bool is_vector = false;  ///< the banner says "vector", so the entries have no column
  bool is_pattern = false;
  bool is_complex = false;
  bool is_skew = false;
  bool is_hermitian = false;

  Dialect dialect = Dialect::plain;
  int first_index = 1;
  std::int32_t block_size = 1;
  /// What follows the entries, in this order.
  bool has_diagonal = false, has_right_hand_side = false, has_solution = false;

  /// The entry across the diagonal from one with this value, if the file lists one triangle.
  Scalar mirror_image(Scalar value) const { return is_skew ? -value : conjugate_if(is_hermitian, value); }
};

/// Throws unless the current line has this many indices, from 0 to 2, and then a value of the header's kind.
void expect_entry(const Lines& lines, const MarketHeader& header, std::size_t indices);

/// The value that starts at this field of the current line.
Scalar read_value(const Lines& lines, const MarketHeader& header, std::size_t field);

/// Throws unless the header's symmetry allows this value on the diagonal.
void check_diagonal(const Lines& lines, const MarketHeader& header, Scalar value);

/// Moves to the first line of the file.
bool starts_with_banner(Lines& lines);

/// Reads from the banner, which is the current line, to the line of sizes.
MarketHeader read_market_header(Lines& lines);

}  // namespace mxp::files
