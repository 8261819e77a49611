// The PC types mxplu and mxpcholesky.
#pragma once

namespace mxp::pc {

void register_direct_types();

}  // namespace mxp::pc
