#include "portable/vector/bicgstab.hpp"
#include "portable/vector/cg.hpp"
#include "portable/vector/gmres.hpp"
#include "portable/vector/kernels.hpp"

namespace mxp::portable {
namespace {

class PortableKrylov final : public KrylovKernels {
 public:
  explicit PortableKrylov(Runtime& runtime) : sweeper_(runtime) {}

  void cg_turn(const Extent& extent, const CgData& data) override { sweeper_.run("cg_turn", extent, cg::Turn{data}); }
  void cg_descend(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_descend", extent, cg::Descend{data});
  }
  void cg_weigh(const Extent& extent, const CgData& data, bool ends_step) override {
    sweeper_.run("cg_weigh", extent, cg::Weigh{data, ends_step});
  }
  void cg_foresee(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_foresee", extent, cg::Foresee{data, 32 * unit_roundoff(extent.format)});
  }
  void cg_catch_up(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_catch_up", extent, cg::CatchUp{{data}});
  }
  void cg_catch_up_and_turn(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_catch_up_and_turn", extent, cg::CatchUpAndTurn{{data}});
  }
  void cg_complete(const Extent& extent, const CgData& data, void* sum) override {
    sweeper_.run("cg_complete", extent, cg::Complete{data, sum});
  }

  void bicgstab_turn(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_turn", extent, bicgstab::Turn{data});
  }
  void bicgstab_halve(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_halve", extent, bicgstab::Halve{data});
  }
  void bicgstab_descend(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_descend", extent, bicgstab::Descend{data});
  }

  void gmres_extend(const Extent& extent, const GmresData& data) override {
    project(extent, data, data.w);
    const double rounding = 16 * unit_roundoff(extent.format);
    sweeper_.run("gmres_append", extent, gmres::Append{data, rounding * rounding});
  }
  void gmres_descend(const Extent& extent, const GmresData& data) override {
    sweeper_.run("gmres_descend", extent, gmres::Descend{data});
  }
  void gmres_adopt(const Extent& extent, const GmresData& data) override {
    project(extent, data, data.r);
    sweeper_.run("gmres_adopt", extent, gmres::Adopt{data});
  }
  void gmres_expand(const Extent& extent, const GmresData& data, const double* coefficients, void* y) override {
    sweeper_.run("gmres_expand", extent, gmres::Expand{data, coefficients, y});
  }

 private:
  void project(const Extent& extent, const GmresData& data, const void* x) {
    const Ledger ledger = sweeper_.ledger();
    const auto launch = [&]<class T>(T, int first) {
      Kokkos::parallel_for("gmres_project", sweeper_.teams<T>(extent.size),
                           gmres::Project<T>{data, x, first, extent.size, ledger, !extent.sum_over_ranks});
    };
    for (int first = 0; first < data.restart; first += Ledger::width) {
      extent.format == Format::fp32 ? launch(float{}, first) : launch(double{}, first);
      if (!extent.sum_over_ranks) continue;
      const int count = std::min(data.restart - first, Ledger::width);
      extent.sum_over_ranks(ledger.totals, count);
      Kokkos::parallel_for("gmres_normalize", range(sweeper_.stream(), count),
                           gmres::Normalize{data, x, first, ledger.totals});
    }
  }

  Sweeper sweeper_;
};

}  // namespace

std::shared_ptr<KrylovKernels> make_krylov_kernels(Runtime& runtime) {
  return std::make_shared<PortableKrylov>(runtime);
}

}  // namespace mxp::portable
