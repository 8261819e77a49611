// PETSc's untouched tutorials give the native solution through options alone.
#include <petscconf.h>
#include <petscversion.h>

#include <cmath>
#include <map>

#include "api/error.hpp"
#include "support/backends.hpp"
#include "support/command.hpp"
#include "support/scalars.hpp"

namespace mxp::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// The numbers that stand alone on a line, such as 1.5 or 1.5 - 2i, which are the entries of each solution that is
/// viewed.
std::vector<Scalar> solutions_in(const std::string& output) {
  std::vector<Scalar> entries;
  std::istringstream stream(output);
  for (std::string line; std::getline(stream, line);) {
    char* end = nullptr;
    const double real = std::strtod(line.c_str(), &end);
    if (end == line.c_str()) continue;
    const std::string_view rest = end;
    const int sign = rest.starts_with(" + ") ? 1 : rest.starts_with(" - ") ? -1 : 0;
    const double imaginary = sign ? sign * std::strtod(end + 3, &end) : 0;
    if (std::string_view(end) == (sign ? "i" : "")) entries.push_back(from_parts<Scalar>(real, imaginary));
  }
  return entries;
}

double relative_distance(const std::vector<Scalar>& x, const std::vector<Scalar>& wanted) {
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    difference = std::hypot(difference, abs(x[i] - wanted[i]));
    size = std::hypot(size, abs(wanted[i]));
  }
  return difference / size;
}

class Tutorials : public BackendTest {
 protected:
  /// Runs a tutorial with the native solver and with the plugin's. The tolerance is far below FP32's roundoff.
  static void expect_native_result(const std::string& tutorial, const std::string& problem, const std::string& native,
                                   const std::string& plugin, int ranks) {
    if (!exists(built("bin/tutorial_" + tutorial)))
      GTEST_SKIP() << "this copy of the tutorial is too old for this PETSc";
    const std::string viewer = tutorial.starts_with("snes") ? "-snes" : "-ksp";
    const std::string command = text(program("tutorial_" + tutorial, ranks), problem, " -ksp_rtol 1e-12 ", viewer,
                                     "_view_solution ::ascii_matlab ");
    static std::map<std::string, std::vector<Scalar>> native_solutions;
    std::vector<Scalar>& wanted = native_solutions[command + native];
    if (wanted.empty()) wanted = solutions_in(run(command + native).output);
    ASSERT_GT(wanted.size(), 100) << command << native;

    const std::string options =
        text(plugin_option(), plugin,
             " -ksp_mxp_copy always -ksp_view -ksp_converged_reason -options_left -malloc_dump -mxp_backend ",
             GetParam().backend_name(), " -mxp_kernels ", GetParam().is_portable() ? "portable" : "auto");
    const Finished finished = run(command + options);
    SCOPED_TRACE(command + options);
    const std::vector<Scalar> found = solutions_in(finished.output);
    ASSERT_TRUE(finished.status == 0 && found.size() == wanted.size()) << finished.output.substr(0, 3000);
    EXPECT_LT(relative_distance(found, wanted), 1e-9);

    std::string words;
    std::istringstream stream(finished.output);
    for (std::string line; std::getline(stream, line);) words += solutions_in(line).empty() ? line + '\n' : "";
    EXPECT_THAT(words, HasSubstr("converged due to CONVERGED_"));
    EXPECT_THAT(words, HasSubstr("There are no unused options"));
    EXPECT_THAT(words, Not(ContainsRegex("DIVERGED|Total space allocated|\\[ *[0-9]+\\] *[0-9]+ bytes")));

    // The table of options, which an older PETSc prints last, names the back end and the kernels whatever ran.
    words = words.substr(0, words.find("#PETSc Option Table"));
    EXPECT_THAT(words, HasSubstr(text("back end: ", GetParam().backend_name())));
    EXPECT_THAT(words, ContainsRegex("fp32|fp16|tf32|bf16"));
    EXPECT_THAT(words, ContainsRegex(GetParam().is_portable() ? "portable"
                                     : GetParam().gpu         ? "cuda"
                                                              : "avx|portable|BLAS"));
  }

  /// With Jacobi, against the method of the same name, on one rank and on two.
  static void expect_native_result(const std::string& tutorial, const std::string& problem, const std::string& method) {
    for (const int ranks : {1, 2}) {
      expect_native_result(tutorial, problem + " -pc_type jacobi", "-ksp_type " + method, "-ksp_type mxp" + method,
                           ranks);
    }
  }
};
MXP_ON_EVERY_TARGET(Tutorials);

TEST_P(Tutorials, KspEx2) { expect_native_result("ksp_ex2", "-m 40 -n 40", "cg"); }

TEST_P(Tutorials, KspEx5SolvesTwoSystems) { expect_native_result("ksp_ex5", "-m 30", "bcgs"); }

TEST_P(Tutorials, KspEx34HasANullSpace) {
  expect_native_result("ksp_ex34", "-da_grid_x 12 -da_grid_y 12 -da_grid_z 12", "cg");
}

TEST_P(Tutorials, KspEx45) { expect_native_result("ksp_ex45", "-da_grid_x 13 -da_grid_y 13 -da_grid_z 13", "cg"); }

TEST_P(Tutorials, KspEx45WithEachMultigrid) {
  for (const char* pc : {"mxpamg", "mxpgamg", "mxpmg -pc_mg_levels 3 -mg_levels_pc_type jacobi"}) {
    expect_native_result("ksp_ex45", "-da_grid_x 13 -da_grid_y 13 -da_grid_z 13", "-ksp_type cg -pc_type jacobi",
                         text("-ksp_type mxpgmres -pc_type ", pc), 2);
  }
}

/// An indefinite Helmholtz equation, with a complex symmetric matrix and a random solution.
class Helmholtz : public Tutorials {
 protected:
  static void expect_native_results(std::initializer_list<const char*> solvers, const std::string& type = "aij") {
    MXP_SKIP_IF_REAL();
    for (const int ranks : {1, 2}) {
      for (const char* solver : solvers) {
        expect_native_result("ksp_ex11", "-n 16 -mat_type " + type,
                             "-ksp_type gmres -ksp_gmres_restart 256 -pc_type none", solver, ranks);
      }
    }
  }
};
MXP_ON_EVERY_TARGET(Helmholtz);

TEST_P(Helmholtz, KspEx11WithKrylovMethods) {
  expect_native_results({"-ksp_type mxpgmres -ksp_gmres_restart 100 -pc_type jacobi",
                         "-ksp_type mxpbcgs -pc_type jacobi",
                         "-ksp_type mxpcg -ksp_cg_type symmetric -pc_type jacobi"});
}

TEST_P(Helmholtz, KspEx11WithIlu) {
  expect_native_results(
      {"-ksp_type mxpgmres -ksp_gmres_restart 100 -pc_type mxpilu", "-ksp_type mxpbcgs -pc_type bjacobi"});
}

TEST_P(Helmholtz, KspEx11WithMultigrid) {
  expect_native_results(
      {"-ksp_type mxpgmres -pc_type mxpamg -pc_mxp_coarse_size 60", "-ksp_type mxpgmres -pc_type mxpgamg"});
}

TEST_P(Helmholtz, KspEx11WithDirectSolvers) {
  // A sparse matrix of this size would be factored in FP64.
  expect_native_results({"-ksp_type mxpir -pc_type mxplu -pc_mxp_format fp32",
                         "-ksp_type mxpir -pc_type mxpcholesky -pc_mxp_format fp32"});
  expect_native_results({"-ksp_type mxpir -pc_type mxplu", "-ksp_type mxpir -pc_type mxpcholesky"}, "dense");
}

TEST_P(Tutorials, SnesEx5) {
  expect_native_result("snes_ex5", "-da_grid_x 24 -da_grid_y 24 -snes_rtol 1e-11", "gmres");
}

TEST_P(Tutorials, TheSummaryCountsSolvesAndFallbacksOrSaysThatNothingRan) {
  const std::string command = text(program("tutorial_ksp_ex5", 1), plugin_option(), "-m 9 -mxp_summary ");
  const std::string used =
      run(text(command,
               "-ksp_type mxpcg -pc_type ksp -ksp_ksp_type cg -ksp_ksp_rtol 1e-12 -ksp_pc_type mxpamg -mxp_backend ",
               GetParam().backend_name()))
          .output;
  EXPECT_THAT(used, ContainsRegex(text("KSP mxpcg with ksp: solves 2, in [^;]* s; iterations 2; 2 x fp64 on back end: ",
                                       GetParam().backend_name())));
  EXPECT_THAT(used, HasSubstr("2 x the operator is not rounded, since the matrix is small"));
  EXPECT_THAT(used, ContainsRegex("PC mxpamg \\(-ksp_\\): set-ups 2, in [^;]* s; applications [1-9]"));
  EXPECT_THAT(run(command).output, HasSubstr("none of the plugin's solvers ran"));
}

// Before 3.19, ex2 preallocates for sparse types only.
#if PETSC_VERSION_GE(3, 19, 0)
TEST_P(Tutorials, KspEx2AsADenseMatrix) {
  expect_native_result("ksp_ex2", "-m 30 -n 30 -mat_type dense", "-ksp_type preonly -pc_type lu",
                       "-ksp_type mxpir -pc_type mxplu", 1);
}
#endif

#ifdef PETSC_HAVE_CUDA
class DeviceTutorials : public Tutorials {};
INSTANTIATE_TEST_SUITE_P(On, DeviceTutorials, testing::Values(Target{true, Kernels::automatic}),
                         [](const auto& instance) { return instance.param.name(); });

TEST_P(DeviceTutorials, KspEx2) {
  expect_native_result("ksp_ex2", "-m 40 -n 40 -mat_type aijcusparse -vec_type cuda", "cg");
}

TEST_P(DeviceTutorials, KspEx2AsADenseMatrix) {
  expect_native_result("ksp_ex2", "-m 30 -n 30 -mat_type densecuda -vec_type cuda", "-ksp_type preonly -pc_type lu",
                       "-ksp_type mxpir -pc_type mxplu", 1);
}

TEST_P(DeviceTutorials, KspEx45) {
  expect_native_result("ksp_ex45", "-da_refine 1 -dm_mat_type aijcusparse -dm_vec_type cuda", "cg");
}
#endif

}  // namespace
}  // namespace mxp::test
