#include <gmock/gmock.h>

#include <cmath>

#include "api/error.hpp"
#include "support/command.hpp"
#include "support/scalars.hpp"
#include "support/scratch.hpp"

namespace mxp::test {
namespace {

/// The number after "label:", from a run that succeeded and that used the plugin if it was meant to.
double reported(const std::string& label, const std::string& command, bool uses_plugin = true) {
  const Finished finished = run(command + " -ksp_view -options_left");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.output.find("back end: ") != std::string::npos, uses_plugin) << command;
  const std::size_t at = finished.output.find(label + ':');
  return at == std::string::npos ? NAN : std::strtod(&finished.output[at + label.size() + 1], nullptr);
}

const std::string with_mxpcg = text(" $(", program("petscmxp-config"), "--options) -ksp_type mxpcg -pc_type jacobi");

TEST(Examples, PoissonReproducesAQuadratic) {
  for (const int ranks : {1, 2}) {
    EXPECT_LT(reported("largest error", program("example_poisson", ranks) + with_mxpcg), 1e-13);
  }
}

TEST(Examples, AllenCahnFollowsTheNativeSimulation) {
  const std::string command = program("example_allen_cahn", 2) + "-snes_rtol 1e-11 -snes_stol 0";
  const double native = reported("area of the disc", command, false);
  // Curvature flow takes 2 pi eps^2 from the area in each unit of time.
  EXPECT_NEAR(native, M_PI * (0.3 * 0.3 - 2 * 0.03 * 0.03 * 10), 0.01);
  EXPECT_NEAR(reported("area of the disc", command + with_mxpcg), native, 1e-10);
}

TEST(Examples, TheGaussianProcessHasTheNativePosterior) {
  const std::string command = program("example_gaussian_process") + "-n 500";
  const double native = reported("posterior variance", command + " -ksp_type preonly -pc_type lu", false);
  EXPECT_THAT(native, testing::AllOf(testing::Gt(0), testing::Lt(0.05)));
  EXPECT_NEAR(reported("posterior variance", command), native, 2e-12);
}

TEST(Examples, ScatteringGivesTheFarFieldOfTheSeries) {
  MXP_SKIP_IF_REAL();
  const std::string label = "error of the far field", problem = "-n 300 -wavenumber 30 -directions 24 ";
  const std::string with_mxplu = text(" $(", program("petscmxp-config"), "--options) -pc_type mxplu");
  EXPECT_LT(reported(label, program("example_scattering") + problem, false), 1e-12);
  for (const int ranks : {1, 2}) {
    EXPECT_LT(reported(label, text(program("example_scattering", ranks), problem, with_mxplu)), 1e-12);
  }
  EXPECT_GT(reported(label, program("example_scattering") + problem + "-n 60", false), 1e-3) << "with too few points";
}

/// The start of a command that runs Python with the petsc4py of the PETSc at this prefix; empty if it has none.
std::string python_for(const std::string& prefix) {
  const std::string environment = text("PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$(", program("petscmxp-config"),
                                       "--pythonpath):", prefix, "/lib:", prefix, "/lib/python3/dist-packages ");
  for (const std::string& python : {prefix + "/bin/python3", std::string("/usr/bin/python3"), std::string("python3")}) {
    if (run(text(environment, python, " -c 'import petsc4py'")).status == 0) return text(environment, python, ' ');
  }
  return {};
}

TEST(Examples, OneImportLoadsThePluginIntoPetsc4py) {
  const std::string python = python_for(MXP_PETSC_PREFIX);
  if (python.empty()) GTEST_SKIP() << "petsc4py is not installed";
  EXPECT_LT(reported("relative residual", python + MXP_EXAMPLES "/membrane.py"), 1e-10);
}

TEST(Examples, Petsc4pySolvesAComplexSystemAsNumpyDoes) {
  MXP_SKIP_IF_REAL();
  const std::string python = python_for(MXP_PETSC_PREFIX);
  if (python.empty()) GTEST_SKIP() << "petsc4py is not installed";
  const Scratch scratch;
  const std::string script = scratch.write("solve.py", R"(
import sys, numpy, petsc4py
petsc4py.init(sys.argv)
import petscmxp
from petsc4py import PETSc
a = numpy.random.default_rng(1).normal(size=(200, 200, 2)) @ [1, 1j]
matrix = PETSc.Mat().createDense(200, array=a)
x, b = matrix.createVecs()
b.setArray(numpy.exp(1j * numpy.arange(200)))
ksp = PETSc.KSP().create()
ksp.setOperators(matrix)
ksp.setFromOptions()
ksp.solve(b, x)
print("error:", abs(x.array / numpy.linalg.solve(a, b.array) - 1).max())
)");
  EXPECT_LT(reported("error", python + script + " -ksp_type preonly -pc_type mxplu"), 1e-10);
}

/// Debian has the two side by side.
TEST(Examples, APetsc4pyWithTheOtherScalarsGetsAnImportError) {
  const std::string own = has_complex_scalars ? "-complex" : "-real", prefix = MXP_PETSC_PREFIX;
  const std::string other = prefix.substr(0, prefix.rfind(own)) + (has_complex_scalars ? "-real" : "-complex");
  if (!std::filesystem::exists(other + "/lib/python3/dist-packages/petsc4py")) GTEST_SKIP() << "it is not installed";
  const Finished finished = run(python_for(other) + "-c 'import petscmxp'");
  EXPECT_EQ(finished.status, 1) << finished;
  EXPECT_THAT(finished.output,
              testing::ContainsRegex("petsc-mxp was built for .*, but this program runs with .*ImportError"));
}

TEST(Examples, FortranNeedsNoBindings) {
  if (run("'" MXP_FORTRAN "' --version").status != 0) GTEST_SKIP() << "PETSc's Fortran compiler is not installed";
  const Scratch scratch;
  const Finished compiled =
      run(text("cd ", scratch.path(), " && " MXP_FORTRAN " -ffree-line-length-none " MXP_EXAMPLES "/rod.F90 ",
               "$(PKG_CONFIG_PATH=" MXP_PETSC_PC " pkg-config --cflags --libs PETSc) -Wl,-rpath," MXP_PETSC_PREFIX
               "/lib -o rod"));
  ASSERT_EQ(compiled.status, 0) << compiled;
  EXPECT_NEAR(reported("peak temperature", scratch.path("rod") + with_mxpcg + " -ksp_rtol 1e-11"), 0.125, 1e-11);
}

}  // namespace
}  // namespace mxp::test
