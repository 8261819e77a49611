#pragma once

#include "files/files.hpp"
#include "files/input.hpp"

namespace mxp::files {

Matrix read_market_matrix(Input& input);
std::vector<Scalar> read_market_vector(Input& input, std::int32_t size);
Table read_market_table(Input& input, std::int32_t most_rows);

}  // namespace mxp::files
