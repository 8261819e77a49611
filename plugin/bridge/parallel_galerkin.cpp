#include "bridge/parallel_galerkin.hpp"

#include <algorithm>
#include <numeric>

#include "bridge/extended_rows.hpp"
#include "bridge/mat_source.hpp"
#include "bridge/mpi_communicator.hpp"
#include "solvers/multigrid/products.hpp"

namespace mxp::bridge {
namespace {

/// A level is gathered until its ranks have about this many rows each.
constexpr PetscInt rows_for_a_rank = 2000;

class ParallelGalerkin final : public multigrid::Galerkin {
 public:
  ParallelGalerkin(Backend& backend, Communicator& communicator)
      : backend_(backend),
        communicator_(communicator),
        p_(std::make_shared<MatSource>(backend, communicator)),
        r_(std::make_shared<MatSource>(backend, communicator)),
        coarse_(std::make_shared<MatSource>(backend, communicator)) {}

  /// Each rank forms its rows of P and of A P, from its own rows and its neighbours' nearest. With its part of R it
  /// then has a term of R A P, which reaches a little into the neighbours' coarse rows.
  multigrid::Coarsened coarsen(const multigrid::Tentative& tentative, Buffer<double>& near_null_space) override {
    auto& source = static_cast<MatSource&>(tentative.a);
    MPI_Comm comm = comm_of(source.matrix());
    OwnedCsr a, strong;
    source.read([&](const DistributedCsr& csr, const DistributedPlan&) {
      communicator_.together([&] {
        a = backend_.multigrid->join(csr.local, csr.remote);
        if (tentative.strong) strong = backend_.multigrid->join({tentative.strong->pattern()}, {csr.remote.pattern});
      });
    });
    const std::span ghosts = source.ghost_columns();
    const Gathering gathering(comm, tentative.t.columns);
    gathering.move(backend_.runtime, tentative.vectors, near_null_space);
    PetscInt first_row = 0;
    call(MatGetOwnershipRange(source.matrix(), &first_row, nullptr));
    const Numbering fine(first_row, a.rows, a.rows);
    Numbering coarse(gathering.first, gathering.made, gathering.kept);

    OwnedCsr extended = extend(backend_, tentative.t, assemble(comm, tentative.t, fine, coarse), ghosts, coarse);
    communicator_.together([&] {
      smooth(backend_, a.block(), (tentative.strong ? strong : a).pattern(), extended.block(), tentative, own_.p);
    });
    p_->follow(assemble(comm, own_.p, fine, coarse));

    extended = extend(backend_, own_.p, p_->matrix(), ghosts, coarse);
    communicator_.together([&] {
      multigrid::multiply(backend_, a.block(), extended.block(), tentative.vectors, own_.a_p);
      for (OwnedCsr* spent : {&a, &strong, &extended}) *spent = {};
      multigrid::transpose(backend_, own_.p, own_.r, own_.origins);
      multigrid::multiply(backend_, own_.r.block(), own_.a_p.block(), tentative.vectors, own_.coarse);
    });
    r_->follow(assemble(comm, own_.r, coarse, fine));
    coarse_->follow(assemble(comm, own_.coarse, coarse, coarse));
    for (OwnedCsr* product : {&own_.p, &own_.a_p, &own_.r, &own_.coarse}) product->values = {};
    return {coarse_, p_, r_, gathering.kept};
  }

 private:
  /// Groups of neighbouring ranks give their coarse rows to the first of them, which keeps the numbering.
  struct Gathering {
    Gathering(MPI_Comm of, PetscInt rows) : comm(of), made(rows) {
      int rank = 0, ranks = 1;
      call_mpi(MPI_Comm_rank(comm, &rank));
      call_mpi(MPI_Comm_size(comm, &ranks));
      std::vector<PetscInt> counts(ranks);
      call_mpi(MPI_Allgather(&made, 1, MPIU_INT, counts.data(), 1, MPIU_INT, comm));
      const auto sum = [&](int from, int to) {
        return std::accumulate(&counts[from], counts.data() + to, PetscInt{0});
      };
      const auto keepers = static_cast<int>(std::clamp<PetscInt>(sum(0, ranks) / rows_for_a_rank, 1, ranks));
      const int group = (ranks + keepers - 1) / keepers;
      first = sum(0, rank);
      kept = rank % group == 0 ? sum(rank, std::min(rank + group, ranks)) : 0;
    }

    void move(Runtime& runtime, int count, Buffer<double>& vectors) const {
      const std::vector<double> entries = vectors.to_host();
      std::vector<double> arrivals;
      std::vector<PetscInt> places(made);
      std::iota(places.begin(), places.end(), first);
      Owned<Vec> moved;
      call(VecCreateMPI(comm, kept, PETSC_DETERMINE, moved.out()));
      for (Size j = 0; j < count; ++j) {
        call(VecSetValues(moved, made, places.data(), entries.data() + j * made, INSERT_VALUES));
        call(VecAssemblyBegin(moved));
        call(VecAssemblyEnd(moved));
        const PetscScalar* arrived = nullptr;
        call(VecGetArrayRead(moved, &arrived));
        arrivals.insert(arrivals.end(), arrived, arrived + kept);
        call(VecRestoreArrayRead(moved, &arrived));
      }
      collectively(comm, [&] { vectors = Buffer<double>(runtime, arrivals, "near null space"); });
    }

    MPI_Comm comm;
    PetscInt made, first = 0, kept = 0;
  };

  Backend& backend_;
  Communicator& communicator_;
  /// This rank's parts, whose patterns serve the next call too.
  struct {
    OwnedCsr p, a_p, r, coarse;
    Buffer<std::int32_t> origins;
  } own_;
  std::shared_ptr<MatSource> p_, r_, coarse_;
};

}  // namespace

std::unique_ptr<multigrid::Galerkin> make_parallel_galerkin(Backend& backend, Communicator& communicator) {
  return std::make_unique<ParallelGalerkin>(backend, communicator);
}

}  // namespace mxp::bridge
