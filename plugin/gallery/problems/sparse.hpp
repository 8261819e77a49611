// The named sparse problems, on a grid of m x m x m cells with x running fastest. docs/solve-tool.md defines them.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "problems/csr.hpp"

namespace mxp::problems {

enum class SparseKind { diffusion7, diffusion27, neumann, convection, helmholtz, magnetic };

inline constexpr std::array<std::string_view, 6> all_sparse_names{"diffusion7", "diffusion27", "neumann",
                                                                  "convection", "helmholtz",   "magnetic"};
/// Those that the scalars allow.
inline constexpr std::span<const std::string_view> sparse_names{all_sparse_names.data(), has_complex_scalars ? 6 : 4};

class SparseProblem {
 public:
  static constexpr std::int64_t largest_side = 1 << 14;

  /// Throws for an unknown name or a side out of range.
  SparseProblem(std::string_view name, std::int64_t m, std::uint64_t seed = 0);

  std::int64_t size() const { return m_ * m_ * m_; }
  int longest_row() const { return kind_ == SparseKind::diffusion27 ? 27 : 7; }
  /// The Hermitian ones are positive definite or semidefinite too.
  bool is_hermitian() const { return kind_ != SparseKind::convection && kind_ != SparseKind::helmholtz; }
  bool is_symmetric() const { return kind_ != SparseKind::convection && kind_ != SparseKind::magnetic; }
  bool has_constant_null_space() const { return kind_ == SparseKind::neumann; }

  /// Rows [first, last), made with all cores. Throws if Index is too narrow.
  template <class Index = std::int32_t>
  Csr<Index> rows(std::int64_t first, std::int64_t last) const;
  Csr<std::int32_t> matrix() const { return rows(0, size()); }

  /// Entries [first, last) of the x for which b = A x.
  std::vector<Scalar> solution(std::int64_t first, std::int64_t last) const;
  std::vector<Scalar> solution() const { return solution(0, size()); }

 private:
  SparseKind kind_;
  std::int64_t m_;
  std::uint64_t seed_;
};

/// Entries [first, last) of the solution for any sparse matrix of size n: noise on top of a smooth wave.
std::vector<Scalar> sparse_solution(std::int64_t n, std::int64_t first, std::int64_t last, std::uint64_t seed = 0);

}  // namespace mxp::problems
