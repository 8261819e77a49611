// What AmgX and Lis write after a matrix's entries.
#pragma once

#include "files/market_header.hpp"

namespace mxp::files {

/// Reads the rest of an AmgX file, and adds its diagonal blocks to `entries`. Returns the right-hand side, or nothing.
std::vector<Scalar> read_amgx_appendix(Lines& lines, const MarketHeader& header, std::vector<Entry>& entries);

/// Reads one line for each of `size` entries, with its index and its value, in any order.
std::vector<Scalar> read_lis_vector(Lines& lines, const MarketHeader& header, std::int32_t size, const char* name);

}  // namespace mxp::files
