#include "portable/vector/bicgstab.hpp"
#include "portable/vector/cg.hpp"
#include "portable/vector/gmres.hpp"
#include "portable/vector/kernels.hpp"
#include "portable/vector/minres.hpp"

namespace mxp::portable {
namespace {

class PortableKrylov final : public KrylovKernels {
 public:
  PortableKrylov(Runtime& runtime, bool has_avx2) : sweeper_(runtime, has_avx2) {}

  void cg_update_direction(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_update_direction", extent, cg::UpdateDirection{data});
  }
  void cg_update_residual(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_update_residual", extent, cg::UpdateResidual{data});
  }
  void cg_coefficients(const Extent& extent, const CgData& data, bool ends_step) override {
    sweeper_.run("cg_coefficients", extent, cg::Coefficients{data, ends_step});
  }
  void cg_single_reduction_dots(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_single_reduction_dots", extent, cg::SingleReductionDots{data, 32 * unit_roundoff(extent.format)});
  }
  void cg_deferred_residual(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_deferred_residual", extent, cg::DeferredResidual{{data}});
  }
  void cg_deferred_residual_and_direction(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_deferred_residual_and_direction", extent, cg::DeferredResidualAndDirection{{data}});
  }
  void cg_update_all(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_update_all", extent, cg::UpdateAll{data});
  }
  void cg_restore_direction(const Extent& extent, const CgData& data) override {
    sweeper_.run("cg_restore_direction", extent, cg::RestoreDirection{data});
  }
  void cg_correction(const Extent& extent, const CgData& data, void* sum) override {
    sweeper_.run("cg_correction", extent, cg::Complete{data, sum});
  }

  void minres_start(const Extent& extent, const MinresData& data) override {
    sweeper_.run("minres_start", extent, minres::Start{data});
  }
  void minres_lanczos(const Extent& extent, const MinresData& data) override {
    sweeper_.run("minres_lanczos", extent, minres::Lanczos{data});
  }
  void minres_rotate(const Extent& extent, const MinresData& data) override {
    sweeper_.run("minres_rotate", extent, minres::Rotate{data});
  }
  void minres_update(const Extent& extent, const MinresData& data) override {
    sweeper_.run("minres_update", extent, minres::Update{data});
  }

  void bicgstab_update_direction(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_update_direction", extent, bicgstab::UpdateDirection{data});
  }
  void bicgstab_half_step(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_half_step", extent, bicgstab::HalfStep{data});
  }
  void bicgstab_update_residual(const Extent& extent, const BicgstabData& data) override {
    sweeper_.run("bicgstab_update_residual", extent, bicgstab::UpdateResidual{data});
  }

  void gmres_extend(const Extent& extent, const GmresData& data) override {
    project(extent, data, data.w);
    const double rounding = 16 * unit_roundoff(extent.format);
    sweeper_.run("gmres_append", extent, gmres::Append{data, rounding * rounding});
  }
  void gmres_update_residual(const Extent& extent, const GmresData& data) override {
    sweeper_.run("gmres_update_residual", extent, gmres::UpdateResidual{data});
  }
  void gmres_replace_residual(const Extent& extent, const GmresData& data) override {
    project(extent, data, data.r);
    sweeper_.run("gmres_replace_residual", extent, gmres::ReplaceResidual{data});
  }
  void gmres_expand(const Extent& extent, const GmresData& data, const Scalar* coefficients, void* y) override {
    sweeper_.run("gmres_expand", extent, gmres::Expand{data, coefficients, y});
  }

 private:
  void project(const Extent& extent, const GmresData& data, const void* x) {
    const ReductionWorkspace workspace = sweeper_.workspace();
    const bool finishes = !extent.sum_over_ranks && !is_serial(extent.size);
    const auto launch = [&]<class T>(T, int first) {
      const gmres::Project<T> products{data, x, first, extent.size, workspace, finishes};
#if !MXP_ON_GPU
      if (is_serial(extent.size)) return sweeper_.run_loops([=](auto bytes) { products.run_serially(bytes); });
#endif
      Kokkos::parallel_for("gmres_project", sweeper_.teams<T>(extent.size), products);
    };
    for (int first = 0; first < data.restart; first += ReductionWorkspace::width) {
      extent.format == Format::fp32 ? launch(float{}, first) : launch(double{}, first);
      if (finishes) continue;
      const int count = std::min(data.restart - first, ReductionWorkspace::width);
      if (extent.sum_over_ranks) extent.sum_over_ranks(workspace.totals, count);
      for_each_index("gmres_normalize", sweeper_.stream(), count, gmres::Normalize{data, x, first, workspace.totals});
    }
  }

  Sweeper sweeper_;
};

}  // namespace

std::shared_ptr<KrylovKernels> make_krylov_kernels(Runtime& runtime, bool has_avx2) {
  return std::make_shared<PortableKrylov>(runtime, has_avx2);
}

}  // namespace mxp::portable
