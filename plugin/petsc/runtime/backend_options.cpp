#include "petsc/runtime/backend_options.hpp"

#include "petsc/runtime/summary.hpp"

namespace mxp::petsc {

void BackendOptions::read(OptionItems items) {
  OptionSection section(items, "petsc-mxp back end");
  section.also_without_prefix();
  section.read("-mxp_backend", "Where the work runs", choice, backend_names);
  section.read("-mxp_gather", "Whether the ranks that share a GPU hand their rows to one of them", gather,
               {{"auto", GatherChoice::automatic}, {"true", GatherChoice::always}, {"false", GatherChoice::never}});
  section.read("-mxp_gather_size", "Gather in groups of at most this many ranks, also on the CPU; 0 for no limit",
               gather_size, 0, 1 << 20);
  section.read("-mxp_kernels", "Kokkos kernels, or the CUDA and x86 specializations", settings.kernels, kernel_names);
  section.read("-mxp_spmv_fetch", "How sparse products read the vector", settings.fetch,
               {{"auto", Fetch::automatic},
                {"plain", Fetch::plain},
                {"readonly", Fetch::readonly},
                {"texture", Fetch::texture}});
  section.read("-mxp_cuda_max_capability", "Treat the GPU as an older one, such as 75; 0 for no limit",
               settings.max_capability, 0, 999);
  section.read("-mxp_x86_max_vector_unit", "Treat the CPU as an older one", settings.max_vector_unit,
               {{"avx512", VectorUnit::avx512}, {"avx2", VectorUnit::avx2}, {"none", VectorUnit::none}});
  bool wants_summary = false;
  section.read("-mxp_summary", "At PetscFinalize(), print what each of the plugin's solvers did", wants_summary);
  if (wants_summary) request_summary();
}

}  // namespace mxp::petsc
