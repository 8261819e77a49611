// A rank's share of its node, and the BLAS that it finds there.
#include "loader/node.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <utility>

#include "loader/loader.hpp"
#include "runtime/environment.hpp"
#include "x86/blas.hpp"

namespace mxp::test {
namespace {

class NodeTest : public testing::Test {
 protected:
  const ScopedVariable omp_threads{"OMP_NUM_THREADS", nullptr}, blas_threads{"OPENBLAS_NUM_THREADS", nullptr};
};

TEST_F(NodeTest, ThreadsAreOneUnlessAskedForAndNeverMoreThanARanksShare) {
  EXPECT_EQ((loader::Node{0, 4, 16}.threads()), 1);
  omp_threads.set("16");
  EXPECT_EQ((loader::Node{0, 1, 16}.threads()), 16);
  EXPECT_EQ((loader::Node{0, 4, 16}.threads()), 4);
  EXPECT_EQ((loader::Node{0, 32, 16}.threads()), 1);
  EXPECT_EQ((loader::Node{0, std::nullopt, 8}.threads()), 8);
  for (const char* nonsense : {"", "many", "-3"}) {
    omp_threads.set(nonsense);
    EXPECT_EQ((loader::Node{0, 1, 16}.threads()), 1) << nonsense;
  }
}

TEST_F(NodeTest, OpenblasIsLimitedOnANodeThatMayBeSharedAndThenRestored) {
  const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (!get || !set) GTEST_SKIP() << "the BLAS is not OpenBLAS";
  const int original = get();
  set(2);
  if (get() != 2) GTEST_SKIP() << "OpenBLAS has no threads";
  const std::pair<std::optional<int>, int> ranks_and_threads[] = {{2, 1}, {std::nullopt, 1}, {1, 2}};
  for (const auto& [ranks, threads] : ranks_and_threads) {
    loader::this_node().ranks = ranks;
    {
      const loader::BlasThreadLimit limit;
      EXPECT_EQ(get(), threads);
    }
    EXPECT_EQ(get(), 2);
  }
  set(original);
}

TEST(Blas, CountsOnlyIfEveryRoutineIsThere) {
  static std::string missing;
  const BlasLookup find = [](const char* name) { return name == missing ? nullptr : loader::find_loaded_blas(name); };
  missing.clear();
  EXPECT_TRUE(x86::has_blas(find));
  EXPECT_FALSE(x86::has_blas(nullptr));
  for (const char letter : std::string_view(has_complex_scalars ? "cz" : "sd")) {
    for (const char* operation : {"gemm", "gemv", "trsm", "trsv"}) {
      missing = text(letter, operation);
      EXPECT_FALSE(x86::has_blas(find)) << missing;
    }
  }
}

}  // namespace
}  // namespace mxp::test
