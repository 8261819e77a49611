// The compressed copies of a PETSc matrix, exact and rounded, each made when it is first wanted.
#pragma once

#include <array>

#include "petsc/access/mat_source.hpp"
#include "solvers/operators/rounded_matrix.hpp"

namespace mxp::petsc {

/// Why a matrix cannot be compressed, or null if it can: it has entries, and PETSc's own MatMult().
const char* obstacle_to_compression(Mat matrix);

/// This rank's, of a matrix that can be compressed.
Size stored_entries_of(Mat matrix);
/// Whether this rank's MatMult() takes several rows at once, as for BAIJ or by the I-nodes of AIJ.
bool multiplies_by_blocks(Mat matrix);

/// A copy counts as current for as long as PETSc's state counter stands. That misses a write through a pointer that the
/// application has kept, which only has_changed_silently() finds. The functions that may read the matrix are
/// collective.
class CompressedMat {
 public:
  CompressedMat(const VectorSpace& space, bool transposed)
      : space_(space), transposed_(transposed), source_(space.backend, space.communicator) {}

  /// Names the matrix, which must live through the next use of this object. Reads no entries.
  void follow(Mat matrix);
  /// Brings these copies up to date, in one reading. `diagonal` is as for RoundedMatrix::refresh().
  void convert(bool wants_exact, const std::optional<Rounding>& rounding = {}, const Scalar* diagonal = nullptr);
  /// Hashes the entries, if there is a copy that rests on them. That costs about two products.
  bool has_changed_silently();

  void release_exact() { exact_ = {}; }
  void release_rounded() { rounded_ = {}; }
  /// For when the diagonal has changed.
  void outdate_rounded() { rounded_.values = 0; }

  /// Null unless it is current.
  DistributedMatrix* exact() const { return is_current(exact_.values) ? exact_.matrix.get() : nullptr; }
  RoundedMatrix* rounded(const Rounding& rounding) const;
  bool has_pattern() const { return source_.pattern_number() > 0; }
  int conversions() const { return conversions_; }

 private:
  template <class Matrix>
  struct Copy {
    std::unique_ptr<Matrix> matrix;
    int pattern = 0, values = 0;  ///< the numbers of those that it holds
  };

  bool is_current(int values) const { return is_read_ && values == values_number_; }
  void read(const SparseSource::Reader& reader);
  template <class Matrix, class... Arguments>
  Matrix& fit_to_pattern(Copy<Matrix>& copy, const Arguments&... arguments);

  VectorSpace space_;
  bool transposed_;
  Mat matrix_ = nullptr;
  MatStamp stamp_;
  MatSource source_;

  bool is_read_ = false;  ///< since the stamp last changed
  bool has_silent_change_ = false;
  std::array<std::uint64_t, 3> hashes_{};
  int values_number_ = 0;  ///< changes when a reading finds other entries
  int conversions_ = 0;
  Copy<DistributedMatrix> exact_;
  Copy<RoundedMatrix> rounded_;
};

}  // namespace mxp::petsc
