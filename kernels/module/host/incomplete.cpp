#include "module/incomplete.hpp"

#include "x86/incomplete/kernels.hpp"

namespace mxp::module {

triangular::Specializations specialize_incomplete(Backend&) {
#ifdef __x86_64__
  return {KernelFamily::avx2, x86::eliminate_nodes, x86::round_factors, x86::solve_triangles};
#else
  return {};
#endif
}

}  // namespace mxp::module
