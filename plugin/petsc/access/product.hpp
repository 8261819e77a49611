// Whether a Mat's entries are what its MatMult() multiplies with.
#pragma once

#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

/// Whether the application has set MATOP_MULT or MATOP_MULT_TRANSPOSE to a function of its own.
bool has_replaced_product(Mat matrix);

/// The name under which a subtype that multiplies with a copy of its entries composes the product of its parent type.
inline constexpr const char* parents_product = "MatMxpMultWithEntries_C";

using MatProduct = PetscErrorCode (*)(Mat, Vec, Vec);

/// MatMult() or MatMultTranspose(), or what else multiplies with the entries as they are at the time of the call.
MatProduct current_product_of(Mat matrix, bool transposed);

/// Throws if a factorization in place has overwritten the matrix, or its diagonal block on any rank. Collective.
void require_unfactored(Mat matrix);

}  // namespace mxp::petsc
