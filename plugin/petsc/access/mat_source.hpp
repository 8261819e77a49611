// A matrix that CsrAccess reads, as a source of compressed copies.
#pragma once

#include <array>

#include "petsc/access/csr_access.hpp"
#include "petsc/access/mat_stamp.hpp"
#include "solvers/operators/source.hpp"

namespace mxp::petsc {

class MatSource final : public SparseSource {
 public:
  MatSource(Backend& backend, Communicator& communicator, Owned<Mat> matrix = {})
      : backend_(backend), communicator_(communicator), matrix_(std::move(matrix)) {}

  /// Goes on to another matrix, or to new values, and keeps the plan if the pattern is the same.
  void follow(Owned<Mat> matrix);
  void read(const Reader& reader) override;

  /// Changes when read() finds a new pattern.
  int pattern_number() const { return pattern_number_; }

 private:
  /// Compares hashes, since PETSc's counters restart in a matrix that replaces another.
  bool has_new_pattern(const CsrAccess& access);

  Backend& backend_;
  Communicator& communicator_;
  Owned<Mat> matrix_;
  std::optional<MatStamp> checked_;
  /// A set-up reads the matrix many times, so one that had to be uploaded or expanded is kept until the next follow().
  std::shared_ptr<const CsrAccess> copy_;
  std::optional<DistributedPlan> plan_;
  bool is_stale_ = false;  ///< the plan, on this rank
  int pattern_number_ = 0;
  std::array<std::uint64_t, 5> hashes_{};
  std::vector<Size> ghost_columns_;
};

}  // namespace mxp::petsc
