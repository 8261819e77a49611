// What MatView() and VecView() write to a binary viewer, from a PETSc of either index width. MatLoad() would trust the
// file's sizes and indices.
#pragma once

#include "files/files.hpp"
#include "files/input.hpp"

namespace mxp::files {

bool is_petsc_binary(Input& input);
Matrix read_petsc_matrix(Input& input);
std::vector<Scalar> read_petsc_vector(Input& input, std::int32_t size);
Table read_petsc_table(Input& input, std::int32_t most_rows);

}  // namespace mxp::files
