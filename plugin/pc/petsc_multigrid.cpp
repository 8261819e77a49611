// mxpgamg and mxpmg are PETSc's own PCGAMG and PCMG, with their data, options and functions, but the plugin's cycle.
#include "petsc/callbacks/multigrid.hpp"

#include <petsc/private/pcimpl.h>

#include "pc/sparse_types.hpp"
#include "petsc/runtime/composed.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::pc {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::object;

constexpr const char* subclass_key = "petscmxp_multigrid";

struct Subclass {
  _PCOps parent;
  petsc::BackendOptions backend;
  std::optional<Format> format;
  const char* obstacle = nullptr;
  std::string settings;
  std::unique_ptr<petsc::PetscMultigrid> cycle;
};

Subclass& self(PC pc) { return *static_cast<Subclass*>(petsc::find_composed(object(pc), subclass_key)); }

void forget_cycle(PC pc) {
  petsc::set_plugin_pc(object(pc), nullptr);
  self(pc).cycle.reset();
}

/// The cycle is detached from the PC until it is complete, since PETSc's set-up may reset the PC.
void set_up(PC pc, bool with_parent) {
  Subclass& it = self(pc);
  petsc::set_plugin_pc(object(pc), nullptr);
  std::unique_ptr<petsc::PetscMultigrid> cycle = std::move(it.cycle);
  if (with_parent) call(it.parent.setup(pc));
  it.settings = petsc::cycle_settings_of(pc);
  it.obstacle = petsc::obstacle_to_cycling(pc);
  if (it.obstacle && it.format && it.format != Format::fp64) {
    throw Error(Error::Kind::unsupported, "-pc_mxp_format ", name_of(*it.format), " cannot run: ", it.obstacle);
  }
  if (it.obstacle) return;
  if (!cycle) cycle = std::make_unique<petsc::PetscMultigrid>(pc);
  const std::optional<Format> vectors = petsc::vectors_of_plugin_ksp(pc);
  cycle->follow(it.backend, vectors ? nullptr : "the KSP works on host vectors", it.format,
                vectors.value_or(Format::fp64));
  it.cycle = std::move(cycle);
  petsc::set_plugin_pc(object(pc), it.cycle.get());
}

void before_solve(PC pc) {
  const bool has_changed = pc->setupcalled && self(pc).settings != petsc::cycle_settings_of(pc);
  if (petsc::MpiCommunicator(petsc::comm_of(pc)).any(has_changed)) set_up(pc, false);
}

Report describe(PC pc) {
  const Subclass& it = self(pc);
  Report report;
  if (it.obstacle) {
    report.say("cycled by PETSc in fp64, since ", it.obstacle);
    report.set("cycled_by", "petsc");
  }
  if (it.cycle) {
    report.add(it.cycle->describe_placement());
    report.add(it.cycle->describe());
  }
  return report;
}

void view(PC pc, PetscViewer viewer) {
  petsc::view_lines(viewer, describe(pc));
  call(self(pc).parent.view(pc, viewer));
}

PetscErrorCode create(PC pc, PCType parent, PCType name) {
  return guarded([&] {
    call(PCSetType(pc, parent));
    call(PetscObjectChangeTypeName(object(pc), name));
    auto subclass = std::make_unique<Subclass>(Subclass{*pc->ops});
    petsc::offer_to_setters(object(pc), &subclass->backend, &subclass->format);
    petsc::compose_pointer(object(pc), subclass_key, subclass.release());
    petsc::offer_report(object(pc), [](PetscObject it) { return describe(reinterpret_cast<PC>(it)); });

    pc->ops->setup = [](PC it) { return petsc::guarded_on_all(it, [&] { set_up(it, true); }); };
    pc->ops->presolve = [](PC it, KSP, Vec, Vec) { return petsc::guarded_on_all(it, [&] { before_solve(it); }); };
    pc->ops->view = [](PC it, PetscViewer viewer) { return guarded([&] { view(it, viewer); }); };
    pc->ops->apply = [](PC it, Vec r, Vec z) {
      return guarded([&] {
        const Subclass& own = self(it);
        own.cycle ? petsc::apply_on_backend(*own.cycle, r, z, false) : call(own.parent.apply(it, r, z));
      });
    };
    pc->ops->setfromoptions = [](PC it, petsc::OptionItems items) {
      return guarded([&] {
        call(self(it).parent.setfromoptions(it, items));
        petsc::OptionSection(items, "petsc-mxp PC options")
            .read("-pc_mxp_format", "The format in which the levels are stored", self(it).format);
        self(it).backend.read(items);
      });
    };
    pc->ops->reset = [](PC it) {
      return guarded([&] {
        forget_cycle(it);
        call(self(it).parent.reset(it));
      });
    };
    pc->ops->destroy = [](PC it) {
      return guarded([&] {
        forget_cycle(it);
        const std::unique_ptr<Subclass> own(&self(it));
        call(own->parent.destroy(it));
        petsc::withdraw_from_setters(object(it));
        petsc::offer_report(object(it), nullptr);
        petsc::compose_pointer(object(it), subclass_key, nullptr);
      });
    };
    // These would bypass the plugin's cycle.
    pc->ops->matapply = nullptr;
    pc->ops->applyrichardson = nullptr;
#if PETSC_VERSION_GE(3, 26, 0)
    pc->ops->matapplyrichardson = nullptr;
#endif
  });
}

}  // namespace

PetscErrorCode create_gamg(PC pc) { return create(pc, PCGAMG, PCMXPGAMG); }

PetscErrorCode create_mg(PC pc) { return create(pc, PCMG, PCMXPMG); }

}  // namespace mxp::pc
