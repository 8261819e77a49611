// mxpamg: algebraic multigrid, set up and cycled on the back end.
#include <petsc/private/pcimpl.h>

#include "pc/sparse_pc.hpp"
#include "pc/sparse_types.hpp"
#include "petsc/access/mat_source.hpp"
#include "petsc/access/near_null_space.hpp"
#include "petsc/callbacks/lapack.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"
#include "solvers/multigrid/setup/algebraic_multigrid.hpp"

namespace mxp::pc {
namespace {

using multigrid::CoarseningKind;
using multigrid::CycleKind;
using multigrid::SmootherKind;

void log_phase(multigrid::Phase phase, const std::function<void()>& work) {
  const petsc::LoggedEvent event(phase == multigrid::Phase::coarsening ? petsc::Event::coarsen
                                 : phase == multigrid::Phase::galerkin ? petsc::Event::galerkin
                                                                       : petsc::Event::convert);
  work();
}

/// The multigrid method for the matrix, or for its transpose.
struct Method {
  Method(const VectorSpace& space, Network& network)
      : backend(space.backend),
        source(std::make_shared<petsc::MatSource>(space.backend, space.communicator)),
        amg(network, petsc::lapack, log_phase) {}

  Backend& backend;
  std::shared_ptr<petsc::MatSource> source;
  multigrid::AlgebraicMultigrid amg;
};

class Amg final : public SparsePc {
 public:
  explicit Amg(PC pc) : SparsePc(pc) {}

  /// A transposed solve gets a hierarchy of the transposed matrix, at its first use.
  Preconditioner& preconditioner(bool transposed) override {
    if (transposed && !(transpose_ && transpose_->amg.cycle())) {
      build_late(transpose_, [&] {
        if (!build(transpose_, true)) throw Error(Error::Kind::invalid, "the matrix has an entry that is not finite");
      });
    }
    return *(transposed ? transpose_ : plain_)->amg.cycle();
  }
  double flops() const override { return plain_->amg.cycle()->flops(); }

  petsc::Coordinates coordinates;

 private:
  void read_options(petsc::OptionSection& section) override {
    section.read("-pc_mxp_coarsening", "How the coarse levels are made", options_.coarsening,
                 {{"auto", CoarseningKind::automatic},
                  {"aggregation", CoarseningKind::aggregation},
                  {"classical", CoarseningKind::classical}});
    section.read("-pc_mxp_aggressive_levels",
                 "How many levels are aggregated before classical coarsening starts; -1 for auto",
                 options_.aggressive_levels, PETSC_DECIDE, 50);
    double threshold = options_.threshold;
    section.read("-pc_mxp_threshold", "A coupling is weak below this fraction of its node's strongest; -1 for auto",
                 threshold, PETSC_DECIDE, 0.99);
    if (threshold < 0 && threshold != PETSC_DECIDE)
      throw Error(Error::Kind::invalid, "-pc_mxp_threshold must lie between 0 and 0.99, and is ", threshold);
    options_.threshold = threshold;
    section.read("-pc_mxp_coarse_size", "The number of rows at which coarsening stops", options_.coarse_size, 1,
                 multigrid::largest_direct_level);
    section.read("-pc_mxp_levels", "The maximum number of levels", options_.most_levels, 1, 50);
    section.read("-pc_mxp_smoother", "The smoother", options_.smoother,
                 {{"auto", SmootherKind::automatic},
                  {"chebyshev", SmootherKind::chebyshev},
                  {"l1jacobi", SmootherKind::l1_jacobi},
                  {"ilu", SmootherKind::ilu}});
    section.read("-pc_mxp_degree", "The number of smoothing steps before and after each coarse correction",
                 options_.degree, 1, 100);
    section.read("-pc_mxp_cycle", "V, W, or W on the levels where it pays", options_.cycle,
                 {{"auto", CycleKind::automatic}, {"v", CycleKind::v}, {"w", CycleKind::w}});
  }

  /// MINRES and SYMMLQ accept an indefinite matrix, but need a definite preconditioner.
  bool adapt_to(KSP ksp) override {
    const bool must_be_definite = petsc::has_type(ksp, KSPMINRES, KSPSYMMLQ);
    const bool has_changed = std::exchange(must_be_definite_, must_be_definite) != must_be_definite;
    return has_changed && plain_ && plain_->amg.has_constraints();
  }

  bool build(Mat) override { return build(plain_, false); }
  bool build(std::unique_ptr<Method>& method, bool transposed) {
    if (!network_) network_ = petsc::make_network(comm());
    if (!method || &method->backend != &space().backend) method = std::make_unique<Method>(space(), *network_);
    method->source->follow(petsc::to_readable(matrix(), transposed));
    const auto near_null = [this] {
      return petsc::near_null_space_of(space(), matrix(), is_gathered() ? groups_coordinates_ : coordinates);
    };
    return method->amg.set_up(
        {space(), method->source, near_null, format, expected_vectors(), must_be_definite_},
        [&] { return method->source->pattern_number(); }, options_);
  }

  void release() override {
    if (plain_) plain_->amg.release();
    if (transpose_) transpose_->amg.release();
  }
  void forget_structure() override { plain_ = {}, transpose_ = {}, network_ = {}; }

  void collect_settings(const petsc::Group& group) override {
    groups_coordinates_ = {coordinates.dimensions, group.collect(coordinates.values)};
  }

  Report describe() const override { return plain_->amg.describe(); }

  multigrid::AmgOptions options_;
  bool must_be_definite_ = false;
  petsc::Coordinates groups_coordinates_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Method> plain_, transpose_;
};

PetscErrorCode set_coordinates(PC pc, PetscInt dimensions, PetscInt count, PetscReal* values) {
  return petsc::guarded([&] {
    if (dimensions < 1 || count < 0) throw Error(Error::Kind::invalid, "coordinates need a dimension and a count");
    static_cast<Amg*>(static_cast<SparsePc*>(pc->data))->coordinates = {static_cast<int>(dimensions),
                                                                        {values, values + dimensions * count}};
  });
}

}  // namespace

PetscErrorCode create_amg(PC pc) {
  return petsc::guarded([&] {
    SparsePc::install(pc, std::make_unique<Amg>(pc));
    petsc::call(PetscObjectComposeFunction(petsc::object(pc), "PCSetCoordinates_C", set_coordinates));
  });
}

}  // namespace mxp::pc
