// All that a kernel module offers, and the one symbol through which it does.
#pragma once

#include <memory>

#include "api/device.hpp"
#include "api/runtime.hpp"

namespace mxp {

class BlockDiagonalKernels;
class DenseKernels;
class FrontKernels;
class IncompleteKernels;
class KrylovKernels;
class MultigridKernels;
class PieceKernels;
class SparseKernels;
class TileProducts;
class VectorKernels;

/// Finds a Fortran BLAS or LAPACK routine with 32-bit integers by its plain name, such as "sgemm". Null if absent.
using BlasLookup = void* (*)(const char* name);

/// A device under one set of settings. All back ends of a module share its runtime, and live until the process ends.
struct Backend {
  Device device;
  Settings settings;
  Runtime& runtime;
  BlasLookup find_blas;

  std::shared_ptr<VectorKernels> vectors;
  std::shared_ptr<KrylovKernels> krylov;
  std::shared_ptr<BlockDiagonalKernels> block_diagonal;

  std::shared_ptr<SparseKernels> sparse;
  std::shared_ptr<MultigridKernels> multigrid;
  std::shared_ptr<IncompleteKernels> incomplete;
  std::shared_ptr<FrontKernels> fronts;

  std::shared_ptr<TileProducts> products;
  std::shared_ptr<DenseKernels> dense;
  std::shared_ptr<PieceKernels> pieces;

  const char* name() const { return name_of(device.kind); }
};

/// What a module learns about the process. Only the first call's values count.
struct Process {
  int threads = 1;
  int cores = 1 << 16;  ///< its share of the node's cores, which limits the threads that stage an upload
  int gpu = 0;          ///< its ordinal
  BlasLookup find_blas = nullptr;
};

struct Module {
  int version;  ///< MXP_INTERFACE_DIGEST, which the build derives from the scalars and the headers that both sides
                ///< share
  Backend& (*open)(const Process& process, const Settings& settings);
};

}  // namespace mxp

extern "C" __attribute__((visibility("default"))) const mxp::Module* petscmxp_module();
