#include <set>

#include "api/error.hpp"
#include "formats/scalar.hpp"
#include "support/backends.hpp"
#include "support/command.hpp"
#include "support/scratch.hpp"

namespace mxp::test {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

std::multiset<std::string> lines_of(const std::string& output, std::string_view start = "") {
  std::multiset<std::string> lines;
  std::istringstream stream(output);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(start)) lines.insert(line);
  }
  return lines;
}

TEST(Loading, WithoutSelectingItChangesNothingAndOpensNoModule) {
  const std::string command = program("loading_application") + "-ksp_monitor -ksp_view -options_left -malloc_dump";
  for (const char* solver : {"", " -mat_type dense -pc_type lu"}) {
    const Finished bare = run(command + solver), loaded = run(command + solver + plugin_option());
    ASSERT_EQ(loaded.status, 0) << loaded;
    ASSERT_THAT(bare.output, HasSubstr("accurate"));
    std::multiset<std::string> added = lines_of(loaded.output);
    for (const std::string& line : lines_of(bare.output)) EXPECT_TRUE(added.extract(line)) << line;
    EXPECT_EQ(added.erase("mapped libpetscmxp.so"), 1);
    EXPECT_THAT(added, Each(AnyOf(StartsWith("-dll_append"), StartsWith("mapped libstdc++"))));
  }
}

TEST(Loading, OnlyTheEntryPointsAreExported) {
  const auto exports = [](const std::string& library) {
    return lines_of(run(text("nm -D --defined-only --format=just-symbols ", built(library))).output);
  };
  const std::multiset<std::string> front = exports("lib/libpetscmxp.so");
  EXPECT_EQ(front.count("PetscMxpInitializePackage"), 1);
  EXPECT_THAT(front, Each(testing::MatchesRegex("PetscDLLibraryRegister_petscmxp|(Petsc|KSP|PC|Mat)Mxp[A-Za-z]+")));
  for (const auto& module : std::filesystem::directory_iterator(built("lib/petscmxp"))) {
    if (module.path().stem() == "metis") continue;  // which has a namespace to itself
    EXPECT_THAT(exports(module.path()), testing::ElementsAre("petscmxp_module")) << module.path();
  }
}

TEST(Loading, TheFrontLibraryNeedsNeitherCudaNorOpenMp) {
  const Finished needed = run(text("objdump -p ", built("lib/libpetscmxp.so"), " | grep NEEDED"));
  EXPECT_THAT(needed.output, HasSubstr("libpetsc"));
  EXPECT_THAT(needed.output, Not(testing::ContainsRegex("libcu|libgomp|kokkos")));
}

/// Tries Debian's PETSc libraries, and those that PETSCMXP_OTHER_PETSC lists.
TEST(Loading, AnotherPetscGetsOneSentence) {
  const Finished found = run("ls -1 /usr/lib/*/libpetsc*_*.so.*.*.* $PETSCMXP_OTHER_PETSC 2>/dev/null");
  const Finished own = run(text("realpath $(ldd ", built("lib/libpetscmxp.so"), " | grep -o '/[^ ]*libpetsc[^ ]*')"));
  const auto is_64_bit = [](const std::string& path) { return path.find("libpetsc64") != std::string::npos; };
  int refusals = 0;
  for (const std::string& library : lines_of(found.output)) {
    const bool is_own = own.output == std::filesystem::canonical(library).string() + '\n';
    for (const std::string scope : {"global", "local"}) {
      const Finished start =
          run(text(program("loading_any_petsc"), scope, " '", library, "' ", built("lib/libpetscmxp.so")));
      // Two PETScs on different MPIs cannot share a process, so the plugin does not get as far as its check.
      if (start.status == 77 || (!is_own && start.output.find("from dlopen()") != std::string::npos)) continue;
      EXPECT_EQ(start.status, is_own ? 0 : 1) << library << ' ' << start;
      EXPECT_THAT(start.output, Not(HasSubstr("Caught signal")));
      if (is_own) continue;
      ++refusals;
      EXPECT_THAT(start.output, testing::ContainsRegex("petsc-mxp was built for .*, but this program runs with "));
      if (scope == "local") continue;
      const bool has_own_width = is_64_bit(library) == is_64_bit(own.output);
      const char* scalars = has_complex_scalars ? "complex scalars, but this program runs with real ones"
                                                : "real scalars, but this program runs with complex ones";
      const char* cause = has_own_width ? scalars : "-bit indices";
      EXPECT_THAT(start.output, AnyOf(HasSubstr(cause), HasSubstr("runs with PETSc 3."), HasSubstr("CUDA")));
    }
  }
  if (refusals == 0) GTEST_SKIP() << "no other PETSc is installed";
}

TEST(Loading, AForcedGpuThatIsHiddenIsAnErrorAndAutoTakesTheHost) {
  // The system is large enough for `auto` to want a GPU.
  const std::string command = "ORDER=20000 CUDA_VISIBLE_DEVICES= " + program("loading_application") + plugin_option() +
                              "-ksp_type mxpcg -pc_type jacobi -ksp_view ";
  const Finished forced = run(command + "-mxp_backend cuda"), automatic = run(command);
  EXPECT_NE(forced.status, 0);
  EXPECT_THAT(forced.output, HasSubstr("-mxp_backend cuda cannot run"));
  EXPECT_THAT(automatic.output, testing::AllOf(HasSubstr("back end: host"), HasSubstr("accurate")));
  EXPECT_THAT(automatic.output, AnyOf(HasSubstr("no NVIDIA driver"), HasSubstr("no CUDA device")));
  EXPECT_THAT(lines_of(automatic.output, "mapped cuda.so"), IsEmpty());
}

TEST(Loading, AMissingOrStaleModuleIsNamed) {
  const Scratch scratch;
  copy(built("lib/libpetscmxp.so"), scratch.path());
  const std::string command = text(program("loading_application"), "-ksp_type mxpcg -mxp_backend host -dll_append ",
                                   scratch.path("libpetscmxp.so"));
  EXPECT_THAT(run(command).output, HasSubstr("the module host.so does not load"));
  std::filesystem::create_directory(scratch.path("petscmxp"));
  copy(built("bin/loading_stale_module.so"), scratch.path("petscmxp/host.so"));
  EXPECT_THAT(run(command).output, HasSubstr("host.so belongs to another version of petsc-mxp"));
}

class Coexisting : public BackendTest {
 protected:
  /// Solves twice, with PetscFinalize() and PetscInitialize() between.
  static std::string solve_twice(const std::string& application, const std::string& solver,
                                 const std::string& environment = "") {
    const Finished twice =
        run(text(environment, " ROUNDS=2 ", program(application), plugin_option(), solver, " -ksp_view -mxp_backend ",
                 GetParam().backend_name(), GetParam().is_portable() ? " -mxp_kernels portable" : ""));
    EXPECT_EQ(twice.status, 0) << twice;
    EXPECT_EQ(lines_of(twice.output, "accurate").size(), 2) << twice;
    EXPECT_THAT(twice.output, HasSubstr(text("back end: ", GetParam().backend_name())));
    return twice.output;
  }
};
MXP_ON_EVERY_TARGET(Coexisting);

TEST_P(Coexisting, ASecondPetscInitializeWorks) {
  solve_twice("loading_application", "-ksp_type mxpcg -pc_type jacobi -log_view");
  solve_twice("loading_application", "-ksp_type mxpir -pc_type mxplu -mat_type dense");
}

/// Kokkos would abort on each of these values.
TEST_P(Coexisting, VariablesForAnotherKokkosAreIgnoredAndKept) {
  const std::string output = solve_twice(
      "loading_application", "-ksp_type mxpcg -pc_type jacobi",
      "KOKKOS_VISIBLE_DEVICES=63,62 KOKKOS_NUM_THREADS=0 KOKKOS_DEVICE_ID=-1 KOKKOS_MAP_DEVICE_ID_BY=socket");
  EXPECT_EQ(lines_of(output, "KOKKOS_VISIBLE_DEVICES=63,62").size(), 2) << output;
}

TEST_P(Coexisting, AGpuThatCannotBeUsedIsAnErrorIfForcedAndOtherwiseTheHostSolves) {
  if (!GetParam().gpu || GetParam().is_portable()) GTEST_SKIP();
  const std::string solve =
      "ORDER=20000 " + program("loading_application") + plugin_option() + "-ksp_type mxpcg -pc_type jacobi -ksp_view ";
  ASSERT_THAT(run(solve).output, HasSubstr("back end: cuda"));
  // The two variables make the driver refuse both the machine code and the PTX.
  for (const std::string& command :
       {"CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1 " + solve, solve + "-device_select 7 "}) {
    const Finished automatic = run("CUDA_VISIBLE_DEVICES=0 " + command);
    EXPECT_EQ(automatic.status, 0) << automatic;
    EXPECT_THAT(automatic.output, testing::AllOf(HasSubstr("back end: host"), HasSubstr("accurate")));
    EXPECT_THAT(run("CUDA_VISIBLE_DEVICES=0 " + command + "-mxp_backend cuda").output,
                HasSubstr("-mxp_backend cuda cannot run"));
  }
}

TEST_P(Coexisting, AnApplicationKeepsItsOwnKokkos) {
  if (!exists(built("bin/loading_own_kokkos"))) GTEST_SKIP() << "no other Kokkos is installed";
  const std::string output = solve_twice("loading_own_kokkos", "-ksp_type mxpcg -pc_type jacobi");
  EXPECT_EQ(lines_of(output, "own Kokkos sums 4950").size(), 2) << output;
}

}  // namespace
}  // namespace mxp::test
