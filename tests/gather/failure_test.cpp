// What goes wrong on a leader reaches every rank, and the next solve works.
#include <cmath>

#include "gather/fixture.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

class GatheredFailures : public GatherTest {
 protected:
  void SetUp() override {
    GatherTest::SetUp();
    if (ranks_in() == 1) GTEST_SKIP();
  }

  /// Makes one of the back end's allocations fail on a rank, and tells all ranks whether that was reached.
  static bool with_fault(int rank, int allocation, Error::Kind kind, const std::function<void()>& work) {
    int count = 0;
    runtime().auditor = [&](std::ptrdiff_t bytes, const char* label) {
      if (bytes > 0 && rank_in() == rank && count++ == allocation) throw Error(kind, "The test refuses the ", label);
    };
    work();
    runtime().auditor = nullptr;
    MPI_Bcast(&count, 1, MPI_INT, rank, PETSC_COMM_WORLD);
    return count > allocation;
  }

  static std::string error_of_solve(KSP ksp, const Entries& b) {
    Mat matrix = nullptr;
    Scoped<Vec> x, rhs;
    ok(KSPGetOperators(ksp, &matrix, nullptr));
    ok(MatCreateVecs(matrix, x.out(), rhs.out()));
    scatter(b, rhs);
    return error_of([&] { return KSPSolve(ksp, rhs, x); });
  }

  const SparseRows a = named(hermitian_problem, 7);
  const Entries b = random_entries(a.size(), 1);
};

TEST_P(GatheredFailures, NanGivesAllRanksTheSameReason) {
  const Scalar nan = from_parts<Scalar>(has_complex_scalars ? 1 : NAN, NAN);
  for (const int size : group_sizes()) {
    const Scoped<Mat> matrix = make_mat(a);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(size));
    Entries spoilt = b;
    spoilt.back() = nan;
    EXPECT_EQ(solve(ksp, spoilt).reason, KSP_DIVERGED_NANORINF);

    SparseRows bad = a;
    bad.rows.back().begin()->second = nan;
    set_values(matrix, bad);
    Scoped<Vec> x, rhs;
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    ok(MatCreateVecs(matrix, x.out(), rhs.out()));
    scatter(b, rhs);
    ok(KSPSolve(ksp, rhs, x));
    ok(KSPGetConvergedReason(ksp, &reason));
    EXPECT_EQ(reason, KSP_DIVERGED_PC_FAILED);

    set_values(matrix, a);
    expect_solved(a, b, solve(ksp, b));
  }
}

TEST_P(GatheredFailures, AZeroPivotInOneBlockFailsOnAllRanks) {
  SparseRows bad = a;
  for (auto& entry : bad.rows.back()) entry.second = 0;
  const Scoped<Mat> matrix = make_mat(bad);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "bjacobi", in_groups_of(group_sizes().back()));
  EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED);
  set_values(matrix, a);
  expect_solved(a, b, solve(ksp, b));
}

TEST_P(GatheredFailures, AnErrorOfOneLeaderIsRaisedOnAllRanks) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  for (const int size : group_sizes()) {
    // Like the ranks of any solver, several leaders hear of each other's errors only if memory is the cause.
    for (int allocation = 0, has_failed = true; has_failed; allocation += 1 + allocation / 3) {
      const Error::Kind kind = size == 0 && allocation % 2 ? Error::Kind::library : Error::Kind::out_of_memory;
      const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(size));
      std::string error;
      has_failed = with_fault(size, allocation, kind, [&] { error = error_of_solve(ksp, b); });
      EXPECT_TRUE(is_same_on_all_ranks(error.empty())) << allocation;
      EXPECT_THAT(error, testing::AnyOf("", HasSubstr("The test refuses"))) << allocation;
      EXPECT_TRUE(allocation > 0 || !error.empty());
      expect_solved(a, b, solve(ksp, b));
    }
  }
}

/// No collective check surrounds this allocation, so the other leaders wait in the reduction of a dot product.
TEST_P(GatheredFailures, ALeaderThatFailsJoinsTheNextReductionOfTheOthers) {
  const int size = group_sizes().back();
  const Scoped<KSP> ksp = make_solver(make_mat(a, MATAIJ), "mxpcg", "mxpamg", in_groups_of(size));
  runtime().auditor = [&](std::ptrdiff_t bytes, const char* label) {
    if (bytes > 0 && rank_in() == size && std::string_view(label) == "dot product") {
      throw Error(Error::Kind::out_of_memory, "The test refuses the ", label);
    }
  };
  EXPECT_THAT(error_of_solve(ksp, b), HasSubstr("The test refuses"));
  runtime().auditor = nullptr;
  expect_solved(a, b, solve(ksp, b));
}

TEST_P(GatheredFailures, AutoSolvesOnTheCpuWhatDoesNotFitTheLeader) {
  const SparseRows large = named("diffusion7", GetParam().gpu ? 23 : 7);
  const Entries rhs = random_entries(large.size(), 1);
  const Scoped<Mat> matrix = make_mat(large, MATAIJ);
  const std::string options = text("-mxp_gather auto -mxp_gather_size 4 ", GetParam().gpu ? "-mxp_backend auto" : "");
  for (const char* pc : {"jacobi", "mxpamg"}) {
    for (const bool fails_in_solve : {false, true}) {
      const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", pc, options);
      if (fails_in_solve) ok(KSPSetUp(ksp));
      EXPECT_TRUE(with_fault(0, 1, Error::Kind::out_of_memory, [&] { EXPECT_EQ(error_of_solve(ksp, rhs), ""); }));
      Vec x = nullptr;
      ok(KSPGetSolution(ksp, &x));
      EXPECT_LE(large.relative_residual(rhs, gather(x)), 1.01e-10);
      EXPECT_TRUE(has_properties(ksp, "backend=host gather.did_not_fit=1 gather.leaders=")) << pc;
    }
  }
}

TEST_P(GatheredFailures, WithoutSharedMemoryTheRowsTravelInMessages) {
  const ShuffledWorld fresh;
  const Scoped<KSP> ksp = make_solver(make_mat(a, MATAIJ, 1, PETSC_DECIDE, fresh), "mxpcg", "mxpamg", in_groups_of(0));
  std::optional<NoSharedMemory> lack(std::in_place);
  ok(KSPSetUp(ksp));
  lack.reset();
  expect_solved(a, b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, "gather.leaders=1 gather.transfer=messages"));
}

TEST_P(GatheredFailures, AnErrorInAMonitorEndsTheSolve) {
  const auto refuse = [](KSP ksp, PetscInt iteration, PetscReal, void*) -> PetscErrorCode {
    PetscCheck(iteration < 2, PETSC_COMM_SELF, PETSC_ERR_USER, "The monitor of %p objects", static_cast<void*>(ksp));
    return 0;
  };
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi", in_groups_of(group_sizes().back()));
  ok(KSPMonitorSet(ksp, refuse, nullptr, nullptr));
  EXPECT_THAT(error_of_solve(ksp, b), HasSubstr("objects"));
  ok(KSPMonitorCancel(ksp));
  expect_solved(a, b, solve(ksp, b));
}

MXP_ON_EVERY_DEVICE(GatheredFailures);

}  // namespace
}  // namespace mxp::test
