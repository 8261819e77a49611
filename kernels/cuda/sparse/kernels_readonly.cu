#include "cuda/sparse/kernels.cuh"

namespace mxp::cuda {

template SparseKernelSet sparse_kernels<Fetch::readonly>(sliced::Storage, Format, bool);

}  // namespace mxp::cuda
