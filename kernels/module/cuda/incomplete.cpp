#include "module/incomplete.hpp"

#include "cuda/incomplete/substitution.hpp"

namespace mxp::module {

triangular::Specializations specialize_incomplete(Backend& backend) {
  return {.family = KernelFamily::cuda, .solve = [&backend](const triangular::Solve& solve) {
            cuda::solve_triangles(backend.runtime.stream(), backend.device, solve);
          }};
}

}  // namespace mxp::module
