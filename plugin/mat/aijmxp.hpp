// The matrix type aijmxp: AIJ whose MatMult() and MatMultAdd() run on an exact compressed copy.
#pragma once

namespace mxp::mat {

void register_aijmxp();

}  // namespace mxp::mat
