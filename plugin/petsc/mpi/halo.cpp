#include "petsc/mpi/halo.hpp"

#include <petscsf.h>

#include "api/buffer.hpp"
#include "petsc/access/streams.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {
namespace {

/// A kernel packs the wanted entries, and a star forest runs between the packed buffers. On a GPU they are in its own
/// memory if MPI can read that, and otherwise in pinned host memory, which needs no CUDA in PETSc.
class PackedHalo final : public Halo {
 public:
  PackedHalo(Backend& backend, MPI_Comm comm, const Partition& owners, std::vector<Size> wanted)
      : backend_(backend), is_on_device_(backend.device.is_gpu && mpi_is_gpu_aware()), ghosts_(std::move(wanted)) {
    const auto owned = static_cast<PetscInt>(owners.size()), ghosts = static_cast<PetscInt>(ghosts_.size());
    std::vector<PetscSFNode> places, sources;
    collectively(comm, [&] {
      places.resize(owned);
      sources.resize(ghosts);
    });
    for (PetscInt k = 0; k < ghosts; ++k) {
      const int owner = owners.owner_of(ghosts_[k]);
      sources[k] = {owner, static_cast<PetscInt>(ghosts_[k] - owners.start_of(owner))};
    }
    Owned<PetscSF> by_column;
    call(PetscSFCreate(comm, by_column.out()));
    call(PetscSFSetGraph(by_column, owned, ghosts, nullptr, PETSC_COPY_VALUES, sources.data(), PETSC_COPY_VALUES));

    // Each owner numbers the columns that someone wants, and tells the ghosts their places in its packed buffer.
    const PetscInt* wanted_by = nullptr;
    call(PetscSFComputeDegreeBegin(by_column, &wanted_by));
    call(PetscSFComputeDegreeEnd(by_column, &wanted_by));
    int rank = 0;
    call_mpi(MPI_Comm_rank(comm, &rank));
    std::vector<std::int32_t> packed;
    for (PetscInt column = 0; column < owned; ++column) {
      places[column] = {rank, static_cast<PetscInt>(packed.size())};
      if (wanted_by[column] > 0) packed.push_back(static_cast<std::int32_t>(column));
    }
    call(PetscSFBcastBegin(by_column, MPIU_2INT, places.data(), sources.data(), MPI_REPLACE));
    call(PetscSFBcastEnd(by_column, MPIU_2INT, places.data(), sources.data(), MPI_REPLACE));

    call(PetscSFCreate(comm, forest_.out()));
    call(PetscSFSetGraph(forest_, static_cast<PetscInt>(packed.size()), ghosts, nullptr, PETSC_COPY_VALUES,
                         sources.data(), PETSC_COPY_VALUES));
    collectively(comm, [&] {
      const Memory memory = is_on_device_ ? Memory::exported : Memory::pinned;
      packed_columns_ = Buffer<std::int32_t>(backend.runtime, packed, "halo's columns");
      outgoing_ = Buffer<Scalar>(backend.runtime, std::ssize(packed), "outgoing halo", memory);
      incoming_ = Buffer<Scalar>(backend.runtime, ghosts, "incoming halo", memory);
    });
  }

  void begin(Input owned) override {
    format_ = owned.format;
    backend_.vectors->gather(packed_columns_.size(), packed_columns_.data(), owned, outgoing_.data());
    backend_.runtime.synchronize();  // which also frees incoming_ from the last exchange's copy
    const PetscMemType memory = is_on_device_ ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST;
    call(
        PetscSFBcastWithMemTypeBegin(forest_, unit(), memory, outgoing_.data(), memory, incoming_.data(), MPI_REPLACE));
  }

  void end(void* ghosts) override {
    call(PetscSFBcastEnd(forest_, unit(), outgoing_.data(), incoming_.data(), MPI_REPLACE));
    if (is_on_device_) wait_for_petsc(backend_.runtime);
    backend_.runtime.copy(ghosts, incoming_.data(), incoming_.size() * entry_bytes(format_));
  }

  std::span<const Size> ghosts() const override { return ghosts_; }
  bool is_gpu_aware() const override { return is_on_device_; }

 private:
  /// Entries are only copied, so a double can stand for a complex float.
  MPI_Datatype unit() const {
    return format_ == Format::fp64 ? MPIU_SCALAR : has_complex_scalars ? MPI_DOUBLE : MPI_FLOAT;
  }

  Backend& backend_;
  bool is_on_device_;
  std::vector<Size> ghosts_;
  Buffer<std::int32_t> packed_columns_;
  Buffer<Scalar> outgoing_, incoming_;
  Owned<PetscSF> forest_;  ///< destroyed first, since its persistent requests point into the buffers
  Format format_ = Format::fp64;
};

}  // namespace

std::shared_ptr<Halo> make_halo(Backend& backend, MPI_Comm comm, const Partition& owners, std::vector<Size> ghosts) {
  return owners.ranks() == 1 ? nullptr : std::make_shared<PackedHalo>(backend, comm, owners, std::move(ghosts));
}

}  // namespace mxp::petsc
