// What the plugin learns from PETSc and MPI about where it runs, and solves under an application that uses CUDA itself.
#include <dlfcn.h>

#include <thread>

#include "loader/driver.hpp"
#include "loader/node.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/mpi/node.hpp"
#include "petsc/runtime/gpu.hpp"
#include "runtime/environment.hpp"
#include "support/petsc.hpp"

namespace mxp::test {
namespace {

/// The tests' ranks all run on one node.
TEST(Placement, OnlyACommunicatorOfTheWholeJobCountsTheRanksOfANode) {
  int rank = 0, size = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const loader::Node& node = loader::this_node();
  if (rank == size - 1) {  // the others do not take part
    petsc::locate_on_node(PETSC_COMM_SELF);
    EXPECT_EQ(node.rank, rank);
    EXPECT_EQ(node.ranks, size == 1 ? std::optional(1) : std::nullopt);
  }
  for (MPI_Comm comm : {PETSC_COMM_WORLD, PETSC_COMM_SELF}) {
    petsc::locate_on_node(comm);
    EXPECT_EQ(node.rank, rank);
    EXPECT_EQ(node.ranks, size);
  }
}

TEST(Placement, DeviceOptionsAreReadAsPetscReadsThem) {
  const std::pair<const char*, std::optional<int>> cases[] = {{"", std::nullopt},
                                                              {"-device_select -1", std::nullopt},
                                                              {"-device_select 2", 2},
                                                              {"-device_select_cuda 1 -device_select 2", 1}};
  for (const auto& [options, selected] : cases) {
    const ScopedOptions in_force(options);
    EXPECT_EQ(petsc::gpu_hints().selected, selected) << options;
  }
}

TEST(Placement, LocalRankCountsOnlyUnderTorchrun) {
  if (PetscDefined(HAVE_CUDA) && !petsc::petsc_reads_local_rank) GTEST_SKIP();
  const ScopedVariable local_rank("LOCAL_RANK", "3"), run("TORCHELASTIC_RUN_ID", nullptr);
  EXPECT_EQ(petsc::gpu_hints().of_torchrun, std::nullopt);
  run.set("none");
  EXPECT_EQ(petsc::gpu_hints().of_torchrun, 3);
}

TEST(Placement, EitherOptionSaysWhetherMpiIsGpuAware) {
  const std::pair<const char*, bool> cases[] = {{"-use_gpu_aware_mpi 0", false},
                                                {"-sf_use_gpu_aware_mpi 0", false},
                                                {"-sf_use_gpu_aware_mpi 1", true},
                                                {"-use_gpu_aware_mpi 1 -sf_use_gpu_aware_mpi 0", true},
                                                {"-use_gpu_aware_mpi 0 -sf_use_gpu_aware_mpi 1", false}};
  for (const auto& [options, is_aware] : cases) {
    const ScopedOptions in_force("");
    ok(PetscOptionsClearValue(nullptr, "-use_gpu_aware_mpi"));  // which the command line may have set
    ok(PetscOptionsInsertString(nullptr, options));
    EXPECT_EQ(petsc::mpi_is_gpu_aware(), is_aware && MXP_PETSC_SHARES_DEVICE_DATA) << options;
  }
}

/// A second context on the one GPU is to CUDA what a second GPU would be: it cannot use the first one's streams.
class OtherContext {
 public:
  OtherContext() : earlier_(driver().current_context()) {
    EXPECT_EQ((function<loader::Context*, unsigned, int>("cuCtxCreate_v2")(&context_, 0, 0)), 0);
  }
  OtherContext(const OtherContext&) = delete;
  ~OtherContext() {
    function<loader::Context>("cuCtxDestroy_v2")(context_);
    driver().make_current(earlier_);
  }

  static const loader::Driver& driver() { return loader::Driver::open(); }
  void make_current() const { driver().make_current(context_); }
  bool is_current() const { return driver().current_context() == context_; }

 private:
  template <class... Parameters>
  static auto function(const char* name) -> int (*)(Parameters...) {
    return reinterpret_cast<int (*)(Parameters...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
  }

  loader::Context earlier_;
  loader::Context context_ = nullptr;
};

/// Each rank solves tridiag(-1, 3, -1) x = b by itself, with a sparse solver and with a dense one.
class ApplicationsGpu : public PetscTest {
 protected:
  static constexpr PetscInt order = 300;

  static Scoped<KSP> make_solver(bool is_dense) {
    Scoped<Mat> a;
    ok(is_dense ? MatCreateSeqDense(PETSC_COMM_SELF, order, order, nullptr, a.out())
                : MatCreateSeqAIJ(PETSC_COMM_SELF, order, order, 3, nullptr, a.out()));
    for (PetscInt i = 0; i < order; ++i) {
      for (PetscInt j = std::max<PetscInt>(i - 1, 0); j < std::min(i + 2, order); ++j) {
        ok(MatSetValue(a, i, j, i == j ? 3 : -1, INSERT_VALUES));
      }
    }
    ok(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    ok(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    return make_ksp(a, is_dense ? "-ksp_type mxpir -pc_type mxplu -ksp_rtol 1e-12"
                                : "-ksp_type mxpcg -pc_type jacobi -ksp_rtol 1e-12");
  }

  static void expect_solution(KSP ksp) {
    Mat a = nullptr;
    Scoped<Vec> x, b;
    ok(KSPGetOperators(ksp, &a, nullptr));
    ok(MatCreateVecs(a, x.out(), b.out()));
    ok(VecSet(x, 1));
    ok(MatMult(a, x, b));
    ASSERT_EQ(error_of([&] { return KSPSolve(ksp, b, x); }), "");
    for (const Scalar entry : gather(x)) MXP_EXPECT_CLOSE(entry, 1, 1e-10);
    KSPMxpSolveInfo info{};
    ok(KSPMxpGetSolveInfo(ksp, &info));
    EXPECT_STREQ(info.backend, GetParam().backend_name());
  }
};

TEST_P(ApplicationsGpu, AnotherThreadCanSolveAndDestroy) {
  for (const bool is_dense : {false, true}) {
    Scoped<KSP> ksp = make_solver(is_dense);
    expect_solution(ksp);
    std::thread([&] { expect_solution(ksp); }).join();
    std::thread([&] { ksp = {}; }).join();
  }
}

TEST_P(ApplicationsGpu, AThreadThatHasDroppedItsContextCanSolve) {
  if (!GetParam().gpu) GTEST_SKIP();
  for (const bool is_dense : {false, true}) {
    const Scoped<KSP> ksp = make_solver(is_dense);
    expect_solution(ksp);
    OtherContext::driver().make_current(nullptr);
    expect_solution(ksp);
  }
}

TEST_P(ApplicationsGpu, IsCurrentAgainAfterEachCallEvenIfAMonitorSelectsIt) {
  if (!GetParam().gpu) GTEST_SKIP();
  OtherContext applications;
  const auto monitor = [](KSP, PetscInt, PetscReal, void* context) -> PetscErrorCode {
    static_cast<OtherContext*>(context)->make_current();
    return PETSC_SUCCESS;
  };
  for (const bool is_dense : {false, true}) {
    Scoped<KSP> ksp = make_solver(is_dense);
    expect_solution(ksp);
    EXPECT_TRUE(applications.is_current());
    ok(KSPMonitorSet(ksp, monitor, &applications, nullptr));
    expect_solution(ksp);
    ksp = {};
    EXPECT_TRUE(applications.is_current());
  }
}

MXP_ON_EVERY_TARGET(ApplicationsGpu);

}  // namespace
}  // namespace mxp::test
