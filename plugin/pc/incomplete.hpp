// mxpilu and mxpicc are PETSc's own PCILU and PCICC, with their options and functions, but the plugin's factors. A
// plugin KSP treats the stock ones in the same way.
#pragma once

#include <petsc/private/pcimpl.h>

#include "petsc/incomplete/blocks.hpp"

namespace mxp::pc {

PetscErrorCode create_ilu(PC pc);
PetscErrorCode create_icc(PC pc);

/// What a plugin KSP passes on to the stock PCs below it.
struct Inherited {
  petsc::BackendOptions backend;
  std::optional<Format> format;
};

/// Gives a PC without a type PETSc's default, where that is one of the types here.
void set_default_type(PC pc);

/// What the plugin adds to a PCILU or PCICC.
class IncompletePc {
 public:
  /// Null for any other PC.
  static IncompletePc* of(PC pc);
  /// Why adopt() cannot serve the PC, or null.
  static const char* obstacle_to_adopting(PC pc);
  /// Makes a stock PC use the plugin's factors from its next set-up on. Not collective.
  static IncompletePc& adopt(PC pc, const Inherited& inherited);
  /// Gives an adopted PC back to PETSc, which will set it up anew. Any other PC only stops being a block.
  static void give_back(PC pc);
  /// For a PC that has just been given PETSc's type.
  static IncompletePc& install(PC pc);

  /// A block's set-up only requests its factors, and the PC above completes them.
  bool is_block = false;
  const std::shared_ptr<petsc::IncompleteFactor> factor = std::make_shared<petsc::IncompleteFactor>();

  /// Tells PETSc's objects how the request has ended.
  void record(const incomplete::Failure& failure);

 private:
  explicit IncompletePc(PC pc) : pc_(pc), parent_(*pc->ops), blocks_(pc) {}

  bool is_adopted() const;
  Report describe() const;
  void set_up();
  void request_factors();
  void apply(Vec r, Vec z, bool transposed);
  void read_options(petsc::OptionItems items);
  void reset();
  void uninstall();

  PC pc_;
  _PCOps parent_;
  petsc::Owned<Mat> factor_matrix_;
  petsc::IncompleteBlocks blocks_;
  bool had_solver_type_ = false;
};

}  // namespace mxp::pc
