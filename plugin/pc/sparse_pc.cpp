#include "pc/sparse_pc.hpp"

#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <cmath>

#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/handle.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"

namespace mxp::pc {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::object;

SparsePc& self(PC pc) { return *static_cast<SparsePc*>(pc->data); }

}  // namespace

void SparsePc::install(PC pc, std::unique_ptr<SparsePc> type) {
  petsc::offer_to_setters(object(pc), &type->backend_options_, &type->format);
  pc->data = type.release();
  petsc::offer_report(object(pc), [](PetscObject it) { return self(reinterpret_cast<PC>(it)).report(); });
  pc->ops->setup = [](PC it) { return petsc::guarded_on_all(it, [&] { self(it).set_up(); }); };
  pc->ops->presolve = [](PC it, KSP ksp, Vec, Vec) {
    return petsc::guarded_on_all(it, [&] {
      if (self(it).adapt_to(ksp)) self(it).set_up();
    });
  };
  pc->ops->apply = [](PC it, Vec r, Vec z) { return guarded([&] { self(it).apply(r, z, false); }); };
  pc->ops->applytranspose = [](PC it, Vec r, Vec z) { return guarded([&] { self(it).apply(r, z, true); }); };
  pc->ops->setfromoptions = [](PC it, petsc::OptionItems items) {
    return guarded([&] {
      petsc::OptionSection section(items, "petsc-mxp PC options");
      section.read("-pc_mxp_format", "The format in which the preconditioner is stored", self(it).format);
      self(it).read_options(section);
      self(it).backend_options_.read(items);
    });
  };
  pc->ops->view = [](PC it, PetscViewer viewer) {
    return guarded([&] { petsc::view_lines(viewer, self(it).report()); });
  };
  pc->ops->reset = [](PC it) {
    return guarded([&] {
      self(it).reset();
      self(it).forget_structure();
    });
  };
  pc->ops->destroy = [](PC it) {
    return guarded([&] {
      self(it).reset();
      petsc::withdraw_from_setters(object(it));
      petsc::offer_report(object(it), nullptr);
      call(PetscObjectComposeFunction(object(it), "PCSetCoordinates_C", nullptr));
      delete static_cast<SparsePc*>(std::exchange(it->data, nullptr));
    });
  };
}

Mat SparsePc::matrix() const { return pc_->pmat; }

void SparsePc::set_up() {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::set_up);
  const petsc::LoggedEvent event(petsc::Event::convert);
  reset();
  was_interrupted_ = true;
  pc_->failedreason = PC_NOERROR;
  PetscInt rows = 0, columns = 0;
  call(MatGetLocalSize(matrix(), &rows, &columns));
  communicator_.check_collectively([&] {
    if (rows != columns) throw Error(Error::Kind::invalid, "the matrix must be square, with one layout");
  });
  const char* host_vectors = petsc::vectors_of_plugin_ksp(pc_) ? nullptr : "the KSP works on host vectors";
  placement_ = petsc::place(petsc::comm_of(pc_), backend_options_, petsc::against_gpu(matrix(), host_vectors));
  space_.emplace(VectorSpace{*placement_.backend, communicator_, rows});

  is_built_ = !communicator_.any(!build(matrix()));
  was_interrupted_ = false;
  if (is_built_) return petsc::set_plugin_pc(object(pc_), this);
  release();
  pc_->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  if (pc_->erroriffailure) throw Error(Error::Kind::invalid, "the matrix has an entry that is not finite");
}

void SparsePc::apply(Vec r, Vec z, bool transposed) {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::apply);
  if (was_interrupted_) communicator_.check_memory_collectively([&] { set_up(); });
  if (!is_built_) {
    if (pc_->failedreason == PC_NOERROR) pc_->failedreason = PC_SETUP_ERROR;
    return call(petsc::flag_failure(z));
  }
  petsc::apply_on_backend(*this, r, z, transposed);
}

Report SparsePc::report() const {
  Report whole = placement_.describe();
  if (is_built_) whole.add(describe());
  return whole;
}

void SparsePc::reset() {
  petsc::set_plugin_pc(object(pc_), nullptr);
  is_built_ = false;
  release();
}

std::optional<Buffer<Scalar>> SparsePc::invert_diagonal(Mat matrix) const {
  petsc::Owned<Vec> diagonal;
  call(MatCreateVecs(matrix, nullptr, diagonal.out()));
  call(MatGetDiagonal(matrix, diagonal));
  Buffer<Scalar> inverse;
  space().communicator.check_collectively([&] { inverse = space().make_vector("inverse diagonal"); });
  petsc::copy_from(space().backend, diagonal, inverse.data());
  if (!std::isfinite(space().norms(inverse.data()).infinity)) return std::nullopt;
  space().kernels().map(space().size, 1, Function::reciprocal, inverse.data(), inverse.data());
  if (std::isfinite(space().norms(inverse.data()).infinity)) return inverse;

  std::vector<Scalar> entries = inverse.to_host();
  std::ranges::replace_if(
      entries, [](double entry) { return std::isinf(entry); }, 1);
  if (!entries.empty()) space().backend.runtime.upload(inverse.data(), entries.data(), inverse.bytes());
  return inverse;
}

}  // namespace mxp::pc
