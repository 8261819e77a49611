// mxpgamg and mxpmg are PETSc's own PCGAMG and PCMG, with their data, options and functions, and another cycle.
#include "bridge/petsc_multigrid.hpp"

#include <petsc/private/pcimpl.h>

#include "bridge/marks.hpp"
#include "bridge/setters.hpp"
#include "bridge/view.hpp"
#include "pc/sparse_types.hpp"
#include "petscmxp.h"

namespace mxp::pc {
namespace {

using bridge::call;
using bridge::guarded;
using bridge::object;

constexpr const char* mark = "petscmxp_multigrid";

struct Subclass {
  _PCOps parent;
  bridge::BackendOptions backend;
  std::optional<Format> format;
  const char* obstacle = nullptr;
  std::string settings;
  std::unique_ptr<bridge::PetscMultigrid> cycle;
};

Subclass& self(PC pc) { return *static_cast<Subclass*>(bridge::find_mark(object(pc), mark)); }

void forget_cycle(PC pc) {
  bridge::set_native_pc(object(pc), nullptr);
  self(pc).cycle.reset();
}

/// The cycle is kept aside until it is whole, since PETSc's set-up may reset the PC.
void set_up(PC pc, bool with_parent) {
  Subclass& it = self(pc);
  bridge::set_native_pc(object(pc), nullptr);
  std::unique_ptr<bridge::PetscMultigrid> cycle = std::move(it.cycle);
  if (with_parent) call(it.parent.setup(pc));
  it.settings = bridge::PetscMultigrid::settings_of(pc);
  it.obstacle = bridge::PetscMultigrid::obstacle(pc);
  if (it.obstacle && it.format && it.format != Format::fp64) {
    throw Error(Error::Kind::unsupported, "-pc_mxp_format ", name_of(*it.format), " cannot run: ", it.obstacle);
  }
  if (it.obstacle) return;
  if (!cycle) cycle = std::make_unique<bridge::PetscMultigrid>(pc);
  const std::optional<Format> vectors = bridge::vectors_of_plugin_ksp(pc);
  cycle->follow(it.backend, vectors ? nullptr : "the KSP works on host vectors", it.format,
                vectors.value_or(Format::fp64));
  it.cycle = std::move(cycle);
  bridge::set_native_pc(object(pc), it.cycle.get());
}

void before_solve(PC pc) {
  const bool has_changed = pc->setupcalled && self(pc).settings != bridge::PetscMultigrid::settings_of(pc);
  if (bridge::MpiCommunicator(bridge::comm_of(pc)).any(has_changed)) set_up(pc, false);
}

void view(PC pc, PetscViewer viewer) {
  const Subclass& it = self(pc);
  if (it.obstacle) bridge::view_lines(viewer, {text("cycled by PETSc in fp64, since ", it.obstacle)});
  if (it.cycle) {
    bridge::view_lines(viewer, {it.cycle->placement().describe()});
    bridge::view_lines(viewer, it.cycle->describe());
  }
  call(it.parent.view(pc, viewer));
}

PetscErrorCode create(PC pc, PCType parent, PCType name) {
  return guarded([&] {
    call(PCSetType(pc, parent));
    call(PetscObjectChangeTypeName(object(pc), name));
    auto subclass = std::make_unique<Subclass>(Subclass{*pc->ops});
    bridge::offer_to_setters(object(pc), &subclass->backend, &subclass->format);
    bridge::set_mark(object(pc), mark, subclass.release());

    pc->ops->setup = [](PC it) { return bridge::guarded_on_all(it, [&] { set_up(it, true); }); };
    pc->ops->presolve = [](PC it, KSP, Vec, Vec) { return bridge::guarded_on_all(it, [&] { before_solve(it); }); };
    pc->ops->view = [](PC it, PetscViewer viewer) { return guarded([&] { view(it, viewer); }); };
    pc->ops->apply = [](PC it, Vec r, Vec z) {
      return guarded([&] {
        const Subclass& own = self(it);
        own.cycle ? bridge::apply_natively(*own.cycle, r, z, false) : call(own.parent.apply(it, r, z));
      });
    };
    pc->ops->setfromoptions = [](PC it, bridge::OptionItems items) {
      return guarded([&] {
        call(self(it).parent.setfromoptions(it, items));
        bridge::OptionSection(items, "petsc-mxp PC options")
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
        bridge::withdraw_from_setters(object(it));
        bridge::set_mark(object(it), mark, nullptr);
      });
    };
    // These would go round the plugin's cycle.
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
