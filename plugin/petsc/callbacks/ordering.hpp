// The fill-reducing orderings of a sparse factorization: METIS's, PETSc's, or the caller's.
#pragma once

#include <string>

#include "petsc/runtime/versions.hpp"
#include "solvers/direct/sparse/assembly_tree.hpp"
#include "solvers/report.hpp"

namespace mxp::petsc {

struct ChosenOrdering {
  multifrontal::Ordering order;
  Report report;
};

/// `given` lists the rows, or blocks of rows, and overrides the name unless it is empty. MATORDERINGEXTERNAL stands for
/// METIS on so many threads, or for PETSc's nested dissection if METIS is missing.
ChosenOrdering choose_ordering(const std::string& name, const std::vector<PetscInt>& given, int threads);

}  // namespace mxp::petsc
