// What mxpjacobi, mxpchebyshev and mxpamg share: PETSc's life cycle, the choice of back end, and failure reports.
#pragma once

#include <memory>

#include "petsc/callbacks/plugin_pc.hpp"
#include "petsc/gather/gathering.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/handle.hpp"
#include "petsc/runtime/options.hpp"

namespace mxp::pc {

/// If the ranks gather, only their leaders build and apply it, and space(), comm() and matrix() are the leaders'.
class SparsePc : public petsc::PluginPc {
 public:
  /// Fills in the PC's table of operations, and gives it ownership of `type`.
  static void install(PC pc, std::unique_ptr<SparsePc> type);

  const petsc::Placement& placement() const final { return placement_; }
  petsc::Gathering* gathering() final { return &gathering_; }

 protected:
  explicit SparsePc(PC pc);

  virtual void read_options(petsc::OptionSection& section) = 0;
  /// Builds from the matrix, on space(). False on this rank if it meets an entry that is not finite.
  virtual bool build(Mat matrix) = 0;
  /// Called before each solve. True if the PC must be built again to serve this KSP.
  virtual bool adapt_to(KSP /*ksp*/) { return false; }
  /// Frees what build() made, except what can speed up the next build().
  virtual void release() = 0;
  /// Frees what release() has kept.
  virtual void forget_structure() {}
  virtual Report describe() const = 0;

  /// Why it would be another PC if the ranks gathered, or null. Gets the user's matrix, on all ranks.
  virtual const char* obstacle_to_gathering(Mat /*matrix*/) const { return nullptr; }
  /// Whether an application costs several products with the matrix.
  virtual bool is_costly() const { return true; }
  /// Called on all ranks before the leaders' build(), for settings that differ between ranks.
  virtual void collect_settings(const petsc::Group& /*group*/) {}

  const VectorSpace& space() const { return *space_; }
  MPI_Comm comm() const { return petsc::comm_of(matrix()); }
  Mat matrix() const;
  Format expected_vectors() const { return petsc::vectors_of_plugin_ksp(pc_).value_or(Format::fp64); }
  /// 1 / diagonal, with 1 for a zero entry as in PCJACOBI. Nothing if an entry on any rank is not finite.
  std::optional<Buffer<Scalar>> invert_diagonal(Mat matrix) const;
  /// Builds a part at its first use, outside PCSetUp(). If that fails on any rank, the part is empty on all.
  template <class Part>
  void build_late(Part& part, const std::function<void()>& build_part) {
    try {
      communicator_.check_memory_collectively(build_part);
    } catch (...) {
      part = {};
      throw;
    }
  }

  std::optional<Format> format;

 private:
  void set_up();
  petsc::Gathering::Request gathering_request() const;
  void move_to(Mat whole);
  void build_on(const petsc::Placement& placement);
  void apply(Vec r, Vec z, bool transposed);
  Report report() const;
  void reset();

  PC pc_;
  petsc::Gathering gathering_;
  petsc::Owned<Mat> whole_;              ///< a leader's matrix
  petsc::MpiCommunicator communicator_;  ///< of the ranks that build it
  petsc::BackendOptions backend_options_;
  petsc::Placement placement_;
  std::optional<VectorSpace> space_;
  bool is_built_ = false;
  bool was_interrupted_ = false;  ///< an error ended the last set-up, which PETSc does not repeat
};

}  // namespace mxp::pc
