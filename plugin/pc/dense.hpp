// The PC types mxplu and mxpcholesky.
#pragma once

namespace mxp::pc {

void register_dense_types();

}  // namespace mxp::pc
