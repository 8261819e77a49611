#include "pc/sparse_pc.hpp"

#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <cmath>

#include "formats/bits.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/handle.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"

namespace mxp::pc {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::object;

constexpr const char* ksp_on_host = "the KSP works on host vectors";

SparsePc& self(PC pc) { return *static_cast<SparsePc*>(pc->data); }

}  // namespace

SparsePc::SparsePc(PC pc)
    : pc_(pc),
      gathering_({.describe = [this] { return is_built_ ? describe() : Report{}; },
                  .set_up_again = [this] { set_up(); },
                  .collect = [this](const petsc::Group& group) { collect_settings(group); }}),
      communicator_(petsc::comm_of(pc)) {}

void SparsePc::install(PC pc, std::unique_ptr<SparsePc> type) {
  petsc::offer_to_setters(object(pc), &type->backend_options_, &type->format);
  pc->data = type.release();
  petsc::offer_report(object(pc), [](PetscObject it) { return self(reinterpret_cast<PC>(it)).report(); });
  pc->ops->setup = [](PC it) { return petsc::guarded_on_all(it, [&] { self(it).set_up(); }); };
  pc->ops->presolve = [](PC it, KSP ksp, Vec, Vec) {
    return petsc::guarded_on_all(it, [&] {
      bool must_change = self(it).adapt_to(ksp);
      if (self(it).is_gathered()) self(it).gathering_.group()->share(must_change);
      if (must_change) self(it).set_up();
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
      self(it).whole_.reset();
      self(it).gathering_.reset();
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

Mat SparsePc::matrix() const { return whole_ ? whole_ : pc_->pmat; }

void SparsePc::set_up() {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::set_up);
  const petsc::LoggedEvent event(petsc::Event::set_up);
  reset();
  was_interrupted_ = true;
  pc_->failedreason = PC_NOERROR;
  PetscInt rows = 0, columns = 0;
  call(MatGetLocalSize(pc_->pmat, &rows, &columns));
  petsc::collectively(petsc::comm_of(pc_), [&] {
    if (rows != columns) throw Error(Error::Kind::invalid, "the matrix must be square, with one layout");
  });
  const auto build_on_leaders = [&](Mat whole, const petsc::Placement& placement) {
    move_to(whole);
    build_on(placement);
  };
  if (gathering_.set_up(pc_->pmat, backend_options_, gathering_request(), build_on_leaders)) {
    if (!gathering_.group()->is_leader()) move_to(nullptr), forget_structure();
    gathering_.group()->share(is_built_);
  } else {
    move_to(nullptr);
    const char* host_vectors = petsc::vectors_of_plugin_ksp(pc_) ? nullptr : ksp_on_host;
    const char* objection = gathering_.shortage() ? gathering_.shortage() : petsc::against_gpu(matrix(), host_vectors);
    build_on(petsc::place(comm(), backend_options_, objection));
  }
  was_interrupted_ = false;
  if (is_built_) return petsc::set_plugin_pc(object(pc_), this);
  release();
  pc_->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  if (pc_->erroriffailure) throw Error(Error::Kind::invalid, "the matrix has an entry that is not finite");
}

petsc::Gathering::Request SparsePc::gathering_request() const {
  Mat given = pc_->pmat;
  const char* const host_vectors = petsc::vectors_of_plugin_ksp(pc_) ? nullptr : ksp_on_host;
  return {.against_gpu = is_costly() ? petsc::against_gathering_costly_pc(given, host_vectors)
                                     : petsc::against_gathering(given, host_vectors),
          .obstacle = obstacle_to_gathering(given)};
}

/// Goes on with a leader's matrix, or with the user's if that is null.
void SparsePc::move_to(Mat whole) {
  release();  // what an attempt that ran out of memory has left
  MPI_Comm ranks = petsc::comm_of(whole ? whole : pc_->pmat);
  if (ranks != comm()) forget_structure();
  whole_ = whole ? petsc::Owned<Mat>::share(whole) : petsc::Owned<Mat>();
  communicator_ = petsc::MpiCommunicator(ranks);
}

void SparsePc::build_on(const petsc::Placement& placement) {
  placement_ = placement;
  space_.emplace(VectorSpace{*placement_.backend, communicator_, petsc::local_rows_of(matrix())});
  is_built_ = !communicator_.any(!build(matrix()));
}

void SparsePc::apply(Vec r, Vec z, bool transposed) {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::apply);
  if (was_interrupted_) petsc::MpiCommunicator(petsc::comm_of(pc_)).check_memory_collectively([&] { set_up(); });
  if (!is_built_) {
    if (pc_->failedreason == PC_NOERROR) pc_->failedreason = PC_SETUP_ERROR;
    return call(petsc::flag_failure(z));
  }
  petsc::apply_on_backend(*this, r, z, transposed);
}

Report SparsePc::report() const {
  Report whole = gathering_.describe_placement(placement_);
  if (is_built_) whole.add(gathering_.describe_owner());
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
      entries, [](Scalar entry) { return !is_finite(entry); }, Scalar{1});
  if (!entries.empty()) space().backend.runtime.upload(inverse.data(), entries.data(), inverse.bytes());
  return inverse;
}

}  // namespace mxp::pc
