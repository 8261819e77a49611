#include "petsc/gather/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <random>

#include "petsc/gather/group.hpp"

namespace mxp::petsc {

SharedMemory::SharedMemory(MPI_Comm comm, std::size_t bytes) : bytes_(bytes) {
  const bool creates = rank_in(comm) == 0;
  std::array<char, 64> name{};
  if (creates) {
    std::random_device random;
    text("/petscmxp-", getpid(), '-', random(), '-', random()).copy(name.data(), name.size() - 1);
    map(name.data(), true);
  }
  call_mpi(MPI_Bcast(name.data(), name.size(), MPI_CHAR, 0, comm));
  if (!creates) map(name.data(), false);
  if (MpiCommunicator(comm).any(!data_)) unmap();
  if (creates) shm_unlink(name.data());  // so that nothing is left behind if the job is killed
}

void SharedMemory::map(const char* name, bool creates) {
  const int file = shm_open(name, creates ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  if (!creates || posix_fallocate(file, 0, static_cast<off_t>(bytes_)) == 0) {
    void* const mapped = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped != MAP_FAILED) data_ = static_cast<std::byte*>(mapped);
  }
  close(file);
}

void SharedMemory::unmap() {
  if (data_) munmap(std::exchange(data_, nullptr), bytes_);
}

}  // namespace mxp::petsc
