// An upload that goes on while the host queues work on the blocks that have been sent.
#pragma once

#include "api/runtime.hpp"
#include "cuda/staging.hpp"

namespace mxp::cuda {

/// Runtime::start_upload(), on a stream that serves nothing else.
std::unique_ptr<Upload> start_strided_upload(Runtime& runtime, Staging& staging, cudaStream_t stream,
                                             const std::vector<StridedCopy>& blocks);

}  // namespace mxp::cuda
