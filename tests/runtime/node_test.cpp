// A rank's place on its node, as launchers tell it.
#include "loader/node.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

namespace mxp::test {
namespace {

class NodeTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMPI_COMM_WORLD_LOCAL_RANK",
                             "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}) {
      if (const char* value = std::getenv(name)) saved_[name] = value;
      unsetenv(name);
      names_.push_back(name);
    }
  }
  void TearDown() override {
    for (const char* name : names_) saved_.contains(name) ? setenv(name, saved_[name].c_str(), 1) : unsetenv(name);
  }

 private:
  std::vector<const char*> names_;
  std::map<std::string, std::string> saved_;
};

TEST_F(NodeTest, MpisOwnLauncherCountsAheadOfSlurm) {
  EXPECT_EQ(loader::Node::of_this_process().rank, std::nullopt);
  setenv("SLURM_LOCALID", "3", 1);
  setenv("SLURM_STEP_TASKS_PER_NODE", "4(x2),3", 1);
  EXPECT_EQ(loader::Node::of_this_process().rank, 3);
  EXPECT_EQ(loader::Node::of_this_process().ranks, 4);
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "5", 1);
  setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "nonsense", 1);
  EXPECT_EQ(loader::Node::of_this_process().rank, 5);
  EXPECT_EQ(loader::Node::of_this_process().ranks, 1);
}

TEST_F(NodeTest, ThreadsAreOneUnlessAskedForAndNeverMoreThanARanksShare) {
  EXPECT_EQ((loader::Node{0, 4, 16}.threads()), 1);
  setenv("OMP_NUM_THREADS", "16", 1);
  EXPECT_EQ((loader::Node{0, 1, 16}.threads()), 16);
  EXPECT_EQ((loader::Node{0, 4, 16}.threads()), 4);
  EXPECT_EQ((loader::Node{0, 32, 16}.threads()), 1);
}

TEST_F(NodeTest, OpenblasIsHeldBackOnASharedNodeAndThenSetFree) {
  const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (!get || !set) GTEST_SKIP() << "the BLAS is not OpenBLAS";
  const int original = get();
  set(2);
  const int allowed = get();
  for (const int ranks : {1, 2}) {
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(ranks).c_str(), 1);
    const loader::BlasThreadLimit limit;
    EXPECT_EQ(get(), ranks == 1 ? allowed : 1);
  }
  EXPECT_EQ(get(), allowed);
  set(original);
}

}  // namespace
}  // namespace mxp::test
