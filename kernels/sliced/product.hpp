// One product with a sliced matrix: its arguments, and the epilogue that every kernel ends with.
#pragma once

#include "api/sparse.hpp"
#include "formats/scalar.hpp"
#include "sliced/values.hpp"

namespace mxp::sliced {

/// The vectors of a product, with its factors ready in either work format.
struct Operands {
  static constexpr int most_terms = 3;

  template <class Work>
  struct Factors {
    Work of_sum;
    Work of_term[most_terms];
  };

  Operands() = default;
  explicit Operands(const SparseProduct& product)
      : x(product.x),
        y(product.y),
        addend(product.addend),
        weights(product.weights),
        dot(product.dot),
        squares(product.squares),
        skip(product.skip),
        conjugates_weights(product.conjugates_weights) {
    wide.of_sum = product.subtract ? -product.factor : product.factor;
    narrow.of_sum = static_cast<float>(wide.of_sum);
    for (const Term& term : product.terms) {
      if (!term.x) continue;
      wide.of_term[term_count] = term.factor;
      narrow.of_term[term_count] = static_cast<float>(term.factor);
      terms[term_count++] = term.x;
    }
  }

  template <class Work>
  MXP_INLINE const Factors<RealOf<Work>>& factors() const {
    if constexpr (is_fp32<Work>) {
      return narrow;
    } else {
      return wide;
    }
  }
  /// Whether a row without entries stays as it is.
  bool only_adds() const { return addend == y && term_count == 0; }
  bool may_read_y() const { return addend == y || term_count > 0; }

  const void* x = nullptr;
  void* y = nullptr;
  const void* addend = nullptr;
  const void* weights = nullptr;
  Scalar* dot = nullptr;
  Scalar* squares = nullptr;
  const int* skip = nullptr;
  bool conjugates_weights = true;
  const void* terms[most_terms] = {};
  int term_count = 0;
  Factors<float> narrow{};
  Factors<double> wide{};
};

/// A kernel first stores the sum of each piece, and then finishes the slices of rows and the long rows.
struct Product {
  Layout layout;
  Values values;
  Operands vectors;

  const std::int32_t* chosen = nullptr;  ///< the slices of rows to visit; null for all
  std::int32_t visits = 0;
  Scalar* piece_sums = nullptr;

  MXP_INLINE int slice_at(int visit) const { return chosen ? chosen[visit] : visit; }
  MXP_INLINE bool is_skipped() const { return vectors.skip && *vectors.skip; }
};

/// How the epilogue takes one row. A CPU kernel has a like type for a register of consecutive rows.
template <class WorkType>
struct OneRow {
  using Work = WorkType;
  using Entries = Work;
  using Totals = Scalar;

  static MXP_INLINE void add_product(Scalar& dot, Work a, Work b, bool conjugates) {
    dot += static_cast<Scalar>(conjugate_if(conjugates, a)) * static_cast<Scalar>(b);
  }
};

/// What becomes of a row's sum. It is made before the sum, so that its loads overlap the matrix's.
template <class Rows>
class Epilogue {
  using Work = typename Rows::Work;
  using Entries = typename Rows::Entries;

 public:
  Epilogue() = default;
  MXP_INLINE Epilogue(const Operands& vectors, int row) {
    if (vectors.addend) read(addend_, vectors.addend, row);
    if (vectors.dot) read(weight_, vectors.weights, row);
    if (vectors.term_count == 0) return;
    MXP_UNROLL
    for (int k = 0; k < Operands::most_terms; ++k) {
      if (k < vectors.term_count) read(terms_[k], vectors.terms[k], row);
    }
  }

  /// Writes the row's result, and adds its term to the dot product.
  MXP_INLINE void finish(const Operands& vectors, int row, const Entries& sum, typename Rows::Totals& dot) const {
    finish_at(vectors.y ? static_cast<Work*>(vectors.y) + row : nullptr, vectors, sum, dot);
  }

  MXP_INLINE void finish_at(Work* y, const Operands& vectors, const Entries& sum, typename Rows::Totals& dot) const {
    const auto& factors = vectors.factors<Work>();
    Entries result = addend_ + factors.of_sum * sum;
    MXP_UNROLL
    for (int k = 0; k < Operands::most_terms; ++k) result += factors.of_term[k] * terms_[k];
    if (y) copy(y, &result);
    if (vectors.dot) Rows::add_product(dot, weight_, sum, has_complex_scalars && vectors.conjugates_weights);
  }

 private:
  template <class To, class From>
  static MXP_INLINE void copy(To* to, const From* from) {
    if constexpr (std::is_same_v<To, From>) {
      *to = *from;
    } else {
      memcpy(to, from, sizeof(Entries));
    }
  }
  static MXP_INLINE void read(Entries& to, const void* vector, int row) {
    copy(&to, static_cast<const Work*>(vector) + row);
  }

  Entries addend_{};
  Entries weight_{};
  Entries terms_[Operands::most_terms]{};
};

/// Adds up a long row's pieces and finishes it.
template <class Work>
MXP_INLINE void finish_long_row(const Product& product, int number, Scalar& dot) {
  const LongRow row = product.layout.long_rows[number];
  Scalar sum = 0;
  for (int piece = 0; piece < row.pieces; ++piece) sum += product.piece_sums[row.first_piece + piece];
  Epilogue<OneRow<Work>>(product.vectors, row.row).finish(product.vectors, row.row, static_cast<Work>(sum), dot);
}

}  // namespace mxp::sliced
