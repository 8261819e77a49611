// mxpamg: smoothed aggregation, set up and cycled on the back end.
#include <petsc/private/pcimpl.h>

#include "pc/sparse_pc.hpp"
#include "pc/sparse_types.hpp"
#include "petsc/access/mat_source.hpp"
#include "petsc/access/near_null_space.hpp"
#include "petsc/callbacks/lapack.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/runtime/queries.hpp"
#include "solvers/multigrid/aggregation/algebraic_multigrid.hpp"

namespace mxp::pc {
namespace {

using multigrid::CycleKind;
using multigrid::SmootherKind;

/// The multigrid method for the matrix, or for its transpose.
struct Method {
  Method(const VectorSpace& space, Network& network)
      : backend(space.backend),
        source(std::make_shared<petsc::MatSource>(space.backend, space.communicator)),
        amg(network, petsc::lapack) {}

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
    section.read("-pc_mxp_threshold", "A coupling is weak below this fraction of its node's strongest",
                 options_.threshold, 0, 0.99);
    section.read("-pc_mxp_coarse_size", "The number of rows at which coarsening stops", options_.coarse_size, 1,
                 multigrid::largest_direct_level);
    section.read("-pc_mxp_levels", "The maximum number of levels", options_.most_levels, 1, 50);
    section.read("-pc_mxp_smoother", "The smoother", options_.smoother,
                 {{"chebyshev", SmootherKind::chebyshev}, {"l1jacobi", SmootherKind::l1_jacobi}});
    section.read("-pc_mxp_degree", "The number of smoothing steps before and after each coarse correction",
                 options_.degree, 1, 100);
    section.read("-pc_mxp_cycle", "V, W, or W on the levels where it costs little", options_.cycle,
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
    method->source->follow(petsc::to_aij(matrix(), transposed));
    method->source->read([](const DistributedCsr&, const DistributedPlan&) {});  // updates the pattern's number
    return method->amg.set_up(
        space(), method->source, method->source->pattern_number(),
        petsc::near_null_space_of(space(), matrix(), is_gathered() ? groups_coordinates_ : coordinates),
        {options_, format, expected_vectors(), must_be_definite_});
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

  multigrid::AggregationOptions options_;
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
