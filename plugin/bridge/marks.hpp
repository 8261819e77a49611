// Pointers that the plugin leaves on PETSc objects, under names of its own.
#pragma once

#include "bridge/versions.hpp"

namespace mxp::bridge {

/// A null pointer takes the mark away.
void set_mark(PetscObject owner, const char* name, void* pointer);
/// Null if there is no such mark.
void* find_mark(PetscObject owner, const char* name);

}  // namespace mxp::bridge
