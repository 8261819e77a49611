// The KSP types mxpir, mxpcg, mxpgmres and mxpbcgs.
#pragma once

namespace mxp::ksp {

void register_types();

}  // namespace mxp::ksp
