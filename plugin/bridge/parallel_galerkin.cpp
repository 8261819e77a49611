#include "bridge/parallel_galerkin.hpp"

#include <algorithm>
#include <numeric>

#include "bridge/mat_source.hpp"
#include "bridge/mpi_communicator.hpp"
#include "bridge/placement.hpp"
#include "bridge/vector_access.hpp"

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

  multigrid::Coarsened coarsen(const multigrid::Tentative& tentative, Buffer<double>& near_null_space) override {
    communicator_.agree();
    Owned<Mat> a = Owned<Mat>::share(static_cast<MatSource&>(tentative.a).matrix());
    if (lives_on_device(a)) {
      Owned<Mat> on_host;
      call(MatConvert(a, MATMPIAIJ, MAT_INITIAL_MATRIX, on_host.out()));
      a = std::move(on_host);
    }
    // PETSc's products can only be redone on the very objects that they were made from.
    const MatReuse reuse = static_cast<Mat>(a) == a_ ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;
    a_ = std::move(a);
    const Gathering gathering(comm_of<Mat>(a_), tentative.t.columns);
    assemble_tentative(tentative, gathering, reuse);
    gathering.move(backend_.runtime, tentative.vectors, near_null_space);

    const auto make = [&](MatSource& source, const auto& operation) {
      Owned<Mat> result = reuse == MAT_REUSE_MATRIX ? Owned<Mat>::share(source.matrix()) : Owned<Mat>();
      Mat existing = result;
      call(operation(existing ? &existing : result.out()));
      source.follow(std::move(result));
    };
    make(*p_, [&](Mat* p) { return MatMatMult(a_, t_, reuse, PETSC_DEFAULT, p); });
    Owned<Vec> damping;
    call(MatCreateVecs(a_, nullptr, damping.out()));
    copy_to(backend_, tentative.inverse_diagonal, damping);
    call(VecScale(damping, -tentative.omega));
    call(MatDiagonalScale(p_->matrix(), damping, nullptr));
    call(MatAXPY(p_->matrix(), 1, t_, SUBSET_NONZERO_PATTERN));
    make(*r_, [&](Mat* r) { return MatTranspose(p_->matrix(), reuse, r); });
    make(*coarse_, [&](Mat* coarse) { return MatPtAP(a_, p_->matrix(), reuse, PETSC_DEFAULT, coarse); });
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

  void assemble_tentative(const multigrid::Tentative& tentative, const Gathering& gathering, MatReuse reuse) {
    const OwnedCsr& t = tentative.t;
    const std::vector<std::int32_t> offsets = t.row_offsets.to_host(), local_columns = t.column_indices.to_host();
    const std::vector<double> values = t.values.to_host();
    std::vector<PetscInt> columns(local_columns.begin(), local_columns.end());
    for (PetscInt& column : columns) column += gathering.first;

    if (reuse == MAT_INITIAL_MATRIX) {
      const bool stays = gathering.kept > 0;
      call(MatCreate(gathering.comm, t_.out()));
      call(MatSetSizes(t_, t.rows, gathering.kept, PETSC_DETERMINE, PETSC_DETERMINE));
      call(MatSetType(t_, MATMPIAIJ));
      call(MatMPIAIJSetPreallocation(t_, stays ? tentative.vectors : 0, nullptr, stays ? 0 : tentative.vectors,
                                     nullptr));
    }
    PetscInt row = 0;
    call(MatGetOwnershipRange(t_, &row, nullptr));
    for (std::int32_t i = 0; i < t.rows; ++i, ++row) {
      call(MatSetValues(t_, 1, &row, offsets[i + 1] - offsets[i], columns.data() + offsets[i],
                        values.data() + offsets[i], INSERT_VALUES));
    }
    call(MatAssemblyBegin(t_, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(t_, MAT_FINAL_ASSEMBLY));
  }

  Backend& backend_;
  Communicator& communicator_;
  Owned<Mat> a_, t_;
  std::shared_ptr<MatSource> p_, r_, coarse_;
};

}  // namespace

std::unique_ptr<multigrid::Galerkin> make_parallel_galerkin(Backend& backend, Communicator& communicator) {
  return std::make_unique<ParallelGalerkin>(backend, communicator);
}

}  // namespace mxp::bridge
