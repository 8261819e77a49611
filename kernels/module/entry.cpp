// The module's one exported symbol.
#include <algorithm>
#include <list>

#include "api/backend.hpp"
#include "dispatch/limits.hpp"
#include "module/dense.hpp"
#include "module/fronts.hpp"
#include "module/incomplete.hpp"
#include "module/platform.hpp"
#include "module/products/multiplier.hpp"
#include "module/sparse.hpp"
#include "portable/dense/dense.hpp"
#include "portable/multigrid/kernels.hpp"
#include "portable/vector/kernels.hpp"

namespace mxp::module {
namespace {

void bind_kernels(Backend& backend) {
  const bool has_avx2 = backend.device.vector_unit != VectorUnit::none && backend.settings.kernels != Kernels::portable;
  backend.vectors = portable::make_vector_kernels(backend.runtime, has_avx2);
  backend.krylov = portable::make_krylov_kernels(backend.runtime, has_avx2);
  backend.block_diagonal = portable::make_block_diagonal_kernels(backend.runtime);

  backend.sparse = make_sparse_kernels(backend);
  backend.multigrid = std::make_shared<portable::Multigrid>(backend.runtime);
  backend.incomplete = make_incomplete_kernels(backend);
  backend.fronts = bind_fronts(backend);

  backend.products = make_products(backend);
  backend.dense = bind_dense(backend);
  backend.pieces = portable::make_piece_kernels(backend.runtime.stream());
}

struct State {
  Platform platform;
  decltype(Process::find_blas) find_blas;
  std::list<Backend> backends;
};

Backend& open(const Process& process, const Settings& settings) {
  // Never destroyed: an application may free its solvers in its own exit handlers, in any order.
  static State& state = *new State{start_platform(process), process.find_blas, {}};

  const auto known = std::find_if(state.backends.begin(), state.backends.end(),
                                  [&](const Backend& backend) { return backend.settings == settings; });
  if (known != state.backends.end()) return *known;

  const Device device = dispatch::limited(state.platform.device, settings);
  std::list<Backend> fresh{{device, settings, *state.platform.runtime, state.find_blas}};
  bind_kernels(fresh.front());
  state.backends.splice(state.backends.end(), fresh);
  return state.backends.back();
}

}  // namespace
}  // namespace mxp::module

const mxp::Module* petscmxp_module() {
  static constexpr mxp::Module entry{MXP_INTERFACE_DIGEST, mxp::module::open};
  return &entry;
}
