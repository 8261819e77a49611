#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "api/error.hpp"
#include "files/files.hpp"
#include "petscmxp.h"
#include "support/command.hpp"
#include "support/scalars.hpp"
#include "support/scratch.hpp"

namespace mxp::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

MATCHER_P(IsWithin, tolerance, "") { return abs(std::get<0>(arg) - std::get<1>(arg)) <= tolerance; }

class Tool : public testing::Test {
 protected:
  Tool() {
    scratch.write("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 4\n2 1 1\n2 2 3\n3 3 2\n");
    scratch.write("b.txt", "6\n7\n-1\n");
  }

  Finished solve(const std::string& options, int ranks = 1) const {
    for (const char* output : {"out.json", "out.svg", "x"}) std::filesystem::remove(scratch.path(output));
    return run(text("cd ", scratch.path(), " && ", program("petscmxp-solve", ranks), options));
  }

  /// Evaluates a Python expression of `systems`, the content of out.json, and `svg()`, the root of out.svg.
  std::string from_json(const std::string& expression) const {
    scratch.write("read.py", text("import json, xml.etree.ElementTree as xml\n"
                                  "systems = json.load(open('out.json', encoding='utf-8'))\n"
                                  "svg = lambda: xml.parse('out.svg')\n"
                                  "print(",
                                  expression, ", end='')\n"));
    return run(text("cd ", scratch.path(), " && python3 read.py")).output;
  }

  Scratch scratch;
};

TEST_F(Tool, SolvesAFileForAGivenRightHandSideOnAnyNumberOfRanks) {
  for (const int ranks : {1, 4}) {
    const Finished finished = solve(text("-f a.mtx -rhs b.txt -solution x", ranks), ranks);
    ASSERT_EQ(finished.status, 0) << finished;
    EXPECT_THAT(finished.output, ContainsRegex("mxpcg jacobi .* converged"));
    EXPECT_THAT(files::read_vector(scratch.path(text('x', ranks)), 3),
                testing::Pointwise(IsWithin(1e-9), std::vector{1.0, 2.0, -0.5}));
  }
}

TEST_F(Tool, UsesTheRightHandSideInAFileOfAmgxOrLisUnlessAnotherIsGiven) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n",
                    entries = "1 1 4\n2 1 1\n2 2 3\n3 3 2\n";
  scratch.write("amgx.mtx", banner + "%%AMGX 1 1 sorted rhs\n3 3 4\n" + entries + "4\n7\n6\n");
  scratch.write("lis.mtx", banner + "3 3 4 1 0\n" + entries + "1 4\n2 7\n3 6\n");
  scratch.write("b.mtx", "%%MatrixMarket vector coordinate real general\n3\n1 8\n2 -1\n3 1\n");
  for (const auto& [options, ranks, x] : {std::tuple{"amgx.mtx", 1, std::vector{1.0, 2.0, 3.0}},
                                          {"lis.mtx", 2, {1, 2, 3}},
                                          {"lis.mtx -rhs b.mtx", 1, {2, -1, 0.5}}}) {
    const Finished finished = solve(text("-solution x -f ", options), ranks);
    ASSERT_EQ(finished.status, 0) << finished;
    EXPECT_THAT(files::read_vector(scratch.path("x"), 3), testing::Pointwise(IsWithin(1e-8), x)) << options;
  }
}

TEST_F(Tool, OneTriangleSolvesAsHermitianOrAsSymmetricAsTheBannerSays) {
  MXP_SKIP_IF_REAL();
  const std::vector<Scalar> x{1, from_parts<Scalar>(0, 1), from_parts<Scalar>(2, -1)};
  for (const auto& [symmetry, b, method] :
       {std::tuple{"hermitian", "6 1\n1 5\n4 -2\n", "mxpcg"}, {"symmetric", "2 1\n1 5\n4 -2\n", "mxpgmres"}}) {
    scratch.write("z.mtx", text("%%MatrixMarket matrix coordinate complex ", symmetry,
                                "\n3 3 4\n1 1 4 0\n2 1 1 2\n2 2 3 0\n3 3 2 0\n"));
    scratch.write("b.mtx", text("%%MatrixMarket matrix array complex general\n3 1\n", b));
    for (const int ranks : {1, 2}) {
      for (const std::string type : {"aij", "sbaij", "dense"}) {
        const std::string first = type == "dense" ? "mxpir mxplu" : text(method, " jacobi");
        const Finished finished = solve(text("-f z.mtx -rhs b.mtx -solution x -json out.json -mat_type ", type,
                                             " -solvers '", first, "; preonly mxpcholesky'"),
                                        ranks);
        ASSERT_EQ(finished.status, 0) << finished;
        EXPECT_EQ(from_json("[t['outcome'] for t in systems[0]['trials']]"), "['converged', 'converged']") << finished;
        EXPECT_THAT(files::read_vector(scratch.path("x"), 3), testing::Pointwise(IsWithin(1e-9), x)) << finished;
      }
    }
    EXPECT_THAT(solve("-f z.mtx").output, ContainsRegex(text(method, " jacobi .* converged")));
  }
}

TEST_F(Tool, EachComplexProblemGetsSolversThatSuitItsSymmetry) {
  MXP_SKIP_IF_REAL();
  for (const int ranks : {1, 2}) {
    const Finished finished =
        solve("-problem magnetic:6,helmholtz:6,scattering:100,matern:60 -compare -json out.json", ranks);
    ASSERT_EQ(finished.status, 0) << finished;
    const char* ilu = ranks == 1 ? "ilu" : "bjacobi";
    EXPECT_EQ(
        from_json("'; '.join(', '.join(t['solver'] for t in s['trials'] if t['plugin'] and t['outcome'] == "
                  "'converged') for s in systems)"),
        text("mxpcg jacobi, mxpcg mxpamg, mxpcg ", ilu,
             ", preonly mxpcholesky; mxpgmres jacobi, mxpbcgs jacobi, mxpgmres mxpamg, mxpgmres ", ilu, ", mxpbcgs ",
             ilu, ", preonly mxplu, preonly mxpcholesky; mxpir mxplu; mxpir mxplu, mxpir mxpcholesky"))
        << finished;
    EXPECT_EQ(from_json("[any(t['solver'].startswith('preonly') and not t['plugin'] and t['outcome'] == 'converged' "
                        "for t in s['trials']) for s in systems]"),
              "[True, True, True, True]")
        << finished;
  }
}

TEST_F(Tool, ReadsWhatPetscWrites) {
  ASSERT_EQ(solve("-problem convection:4 -solvers 'preonly lu' -warm_up 0 -ksp_view_mat binary:a.petsc -ksp_view_rhs "
                  "binary:b.petsc -solution wanted")
                .status,
            0);
  const Finished finished = solve("-f a.petsc -rhs b.petsc -pc_type mxplu -solution x");
  ASSERT_EQ(finished.status, 0) << finished;
  const std::vector<Scalar> wanted = files::read_vector(scratch.path("wanted"), 64);
  EXPECT_EQ(imaginary_part(wanted[0]) != 0, has_complex_scalars);
  EXPECT_THAT(files::read_vector(scratch.path("x"), 64), testing::Pointwise(IsWithin(1e-8), wanted));
}

TEST_F(Tool, AnyBytesInANameLeaveTheJsonAndTheSvgWellFormed) {
  // Markup, control characters, Latin-1, UTF-8 of two and four bytes, U+FFFF, a surrogate, and a cut UTF-8 character.
  const std::string name = "]]><&\"\\%s\x01\x1B\xE9 \xC3\xA9\xF0\x9F\x98\x80\xEF\xBF\xBF\xED\xA0\x80\xE2\x82";
  const std::string expected = R"(']]><&"\\%s\x01\x1b\xe9 \xe9\U0001f600\uffff\xed\xa0\x80\xe2\x82')";
  scratch.write(name + ".mtx", scratch.read("a.mtx"));
  const Finished finished =
      solve("-f '" + name + ".mtx' -solvers 'cg none -note ]]>\x02\xE9; cg \x03\xFF' -json out.json -plot out.svg");
  ASSERT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(from_json("ascii(systems[0]['system'])"), expected);
  EXPECT_EQ(from_json("ascii([t['solver'] for t in systems[0]['trials']])"),
            R"(['cg none -note ]]>\x02\xe9', 'cg \x03\xff'])");
  EXPECT_THAT(from_json("ascii([label.text for label in svg().findall('{*}text')])"),
              AllOf(HasSubstr(R"(']]><&"\\%s\ufffd\ufffd\xe9 \xe9\U0001f600\ufffd\xed\xa0\x80\xe2\x82: relative)"),
                    HasSubstr(R"('cg none -note ]]>\ufffd\xe9')")));

  EXPECT_EQ(solve("-f 'no" + name + "' -json out.json").status, 2);
  EXPECT_THAT(from_json("ascii(systems[0]['error'])"), HasSubstr(R"(\xe2\x82: cannot be opened)"));
}

TEST_F(Tool, TheTrueResidualExposesAFalseClaim) {
  // Without a preconditioner preonly returns x = b, so the residual is (-25, -20, 1), and |b|^2 is 86.
  for (const char* type : {"aij", "dense"}) {
    const Finished finished =
        solve(text("-f a.mtx -rhs b.txt -solvers 'preonly none' -json out.json -solution x -mat_type ", type));
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.output, HasSubstr("INACCURATE"));
    EXPECT_EQ(from_json("round(systems[0]['trials'][0]['residual'] ** 2 * 86, 9)"), "1026.0");
    EXPECT_FALSE(std::filesystem::exists(scratch.path("x")));
  }
}

TEST_F(Tool, BlockedTypesHoldTheSameMatrixOrAreRefused) {
  for (const int ranks : {1, 2}) {
    for (const char* system : {"convection:5 -mat_type baij", "diffusion7:5 -mat_type baij",
                               "diffusion7:5 -mat_type sbaij", "diffusion7:5 -mat_type sell"}) {
      const Finished finished = solve(text("-solvers 'mxpgmres jacobi; mxpgmres mxpamg' -problem ", system), ranks);
      EXPECT_EQ(finished.status, 0) << finished;
      EXPECT_THAT(finished.output, ContainsRegex("(baij|sell).*mxpgmres jacobi .* converged"));
    }
    const Finished refused = solve("-problem convection:5 -mat_type sbaij", ranks);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.output, HasSubstr("needs a symmetric matrix"));
  }
}

TEST_F(Tool, CompareRunsEachCounterpartOnTheSameNormAndNamesTheFastest) {
  const Finished finished = solve("-problem diffusion7:10 -compare -ksp_view -json out.json -plot out.svg -repeat 3");
  ASSERT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.output, AllOf(HasSubstr("using UNPRECONDITIONED norm"), Not(HasSubstr("using PRECONDITIONED"))));
  EXPECT_EQ(from_json("[t['solver'] for t in systems[0]['trials']]"),
            text("['cg jacobi', 'mxpcg jacobi', 'cg gamg', 'mxpcg mxpamg', 'cg icc', 'mxpcg icc', 'preonly cholesky', "
                 "'preonly mxpcholesky'",
                 PetscDefined(HAVE_HYPRE) ? ", 'cg hypre -preset hmis', 'cg hypre -preset aggressive'" : "",
                 PetscDefined(HAVE_MUMPS) ? ", 'preonly cholesky -pc_factor_mat_solver_type mumps'" : "", "]"));
  EXPECT_EQ(from_json("all(t['residual'] <= 1e-10 for t in systems[0]['trials'])"), "True");
  const std::string seconds = "(lambda t: t['set_up_seconds'] + t['solve_seconds'])";
  const std::string fastest = from_json("min(systems[0]['trials'], key=" + seconds + ")['solver']");
  EXPECT_THAT(finished.output, HasSubstr("is fastest, with " + fastest));
  EXPECT_THAT(finished.output, ContainsRegex("Options: .*-ksp_type " + fastest.substr(0, fastest.find(' '))));
  EXPECT_EQ(
      from_json("(lambda t, s: round(t[1]['ratio'] * s(t[1]) / s(t[0]), 9))(systems[0]['trials'], " + seconds + ")"),
      "1.0");
  EXPECT_EQ(from_json("len(svg().findall('{*}polyline'))"), from_json("len(systems[0]['trials'])"));
}

/// A slender plane truss that is held at one end. It bends easily, which only the rotation tells multigrid.
TEST_F(Tool, CoordinatesOrVectorsFromAFileGiveMultigridItsNearNullSpace) {
  constexpr int length = 150, nodes = 3 * length;
  std::string entries, points, modes;
  int count = 0;
  for (int p = 0; p < nodes; ++p) {
    const int x = p / 3, y = p % 3;
    points += text(x, ' ', y, '\n');
    modes += text("1 0 ", -y, "\n0 1 ", x, '\n');
    for (int q = 0; q < nodes; ++q) {
      const int bar[] = {q / 3 - x, q % 3 - y};
      if (std::abs(bar[0]) > 1 || std::abs(bar[1]) > 1) continue;
      for (int k = 0; k < 4; ++k, count += 2) {
        const int i = k / 2, j = k % 2, stiffness = bar[i] * bar[j], support = p == q && i == j && x == 0;
        entries += text(2 * p + i + 1, ' ', 2 * p + j + 1, ' ', stiffness + support, '\n');
        entries += text(2 * p + i + 1, ' ', 2 * q + j + 1, ' ', -stiffness, '\n');
      }
    }
  }
  scratch.write("truss.mtx", text("%%MatrixMarket matrix coordinate real general\n", 2 * nodes, ' ', 2 * nodes, ' ',
                                  count, '\n', entries));
  scratch.write("points.txt", points);
  scratch.write("modes.txt", modes);
  const auto iterations_with = [&](const std::string& options, int ranks, bool is_warned) {
    const Finished finished =
        solve("-f truss.mtx -pc_type mxpamg -pc_mxp_coarse_size 20 -json out.json " + options, ranks);
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_EQ(finished.output.find("no near null space") != std::string::npos, is_warned) << finished;
    return std::stoi(from_json("systems[0]['trials'][0]['iterations']"));
  };
  const int without = iterations_with("", 1, true);
  EXPECT_LT(iterations_with("-coordinates points.txt -mat_type baij", 2, false), without / 2);
  EXPECT_EQ(from_json("systems[0]['block_size'], systems[0]['near_null_vectors']"), "2 3");
  EXPECT_LT(iterations_with("-near_null_space modes.txt -block_size 2", 1, false), without / 2);
}

TEST_F(Tool, ASolversOptionsReachOnlyItself) {
  const Finished finished = solve(
      "-problem convection:8 -ksp_rtol 1e-6 -json out.json "
      "-solvers 'bcgs none -ksp_rtol 1e-3 -ksp_typo; bcgs none -ksp_max_it 2; bcgs nonsense; bcgs none'");
  EXPECT_THAT(finished.output, HasSubstr("does not use -ksp_typo"));
  EXPECT_EQ(from_json("[(t['outcome'], t.get('tolerance')) for t in systems[0]['trials']]"),
            "[('converged', 0.001), ('diverged', 1e-06), ('error', None), ('converged', 1e-06)]");
}

TEST_F(Tool, AFolderGivesOneTableAndABadFileDoesNotEndIt) {
  scratch.write("complex.mtx", "%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1\n");
  scratch.write("dense.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\n1\n2\n0\n");
  const Finished finished = solve("-f . -problem neumann:6,bie:40 -compare");
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.output, HasSubstr(has_complex_scalars ? "complex.mtx:3: expected a row"
                                                             : "complex.mtx:1: the matrix is complex"));
  for (const char* row : {"neumann:6 +\\| mxpcg", "bie:40 +\\| mxpir", "a +\\| mxpcg", "dense +\\| mxpir"}) {
    EXPECT_THAT(finished.output, ContainsRegex(text("\\| ", row, "[^\n]*converged[^\n]*converged")));
  }
  EXPECT_THAT(finished.output, ContainsRegex("mxpcg jacobi against cg jacobi\n  both converge: +2;"));
}

TEST_F(Tool, AFactorizationInPlaceLeavesTheSystemAlone) {
  // PETSc 3.18's dense Cholesky takes a Hermitian matrix for a symmetric one.
  const char* second = has_complex_scalars ? "lu" : "cholesky";
  for (const char* options : {"", " -refresh"}) {
    solve(text("-problem matern:50 -solvers 'preonly lu -pc_factor_in_place; preonly ", second, "' -json out.json",
               options));
    EXPECT_EQ(from_json("[t['outcome'] for t in systems[0]['trials']]"), "['converged', 'converged']") << options;
  }
}

TEST_F(Tool, OnSeveralRanksADenseCounterpartIsNativeAndMessagesAreCounted) {
  solve("-problem gauss:150 -compare -refresh -json out.json", 2);
  EXPECT_EQ(from_json("[(t['plugin'], t['outcome']) for t in systems[0]['trials']]"),
            "[(False, 'converged'), (True, 'converged')]");
  EXPECT_EQ(from_json("systems[0]['trials'][1]['set_up_bytes'] > 150 ** 2"), "True");
}

TEST_F(Tool, TheOptionsToPasteAreThoseThatWereTimed) {
  EXPECT_THAT(solve("-problem diffusion7:6 -mat_type baij -solvers 'gmres jacobi; gmres none'").output,
              ContainsRegex("Options: -ksp_type gmres .*-ksp_norm_type unpreconditioned.* -mat_type baij"));
}

TEST_F(Tool, ARefreshTimesTheSecondSetUpOfOneKsp) {
  const Finished finished = solve("-problem diffusion7:10 -solvers 'mxpcg mxpamg -refresh' -ksp_view -json out.json");
  EXPECT_THAT(finished.output, ContainsRegex("new coarse nodes.*new values on the earlier coarse nodes"));
  EXPECT_EQ(from_json("systems[0]['trials'][0]['outcome']"), "converged");
}

TEST_F(Tool, TheManualListsExactlyTheOptionsThatHelpDoes) {
  const auto options_in = [](const std::string& content, const char* before) {
    const std::regex option(text(before, "(-(?:ksp_|pc_)?mxp_\\w+)"));
    return std::set<std::string>(std::sregex_token_iterator(content.begin(), content.end(), option, 1), {});
  };
  std::string help;
  for (const char* type : {KSPMXPIR, KSPMXPCG, KSPMXPMINRES, KSPMXPGMRES, KSPMXPBCGS}) {
    help += solve(text("-help -pc_type none -ksp_type ", type)).output;
  }
  for (const char* type :
       {PCMXPLU, PCMXPCHOLESKY, PCMXPJACOBI, PCMXPCHEBYSHEV, PCMXPAMG, PCMXPGAMG, PCMXPMG, PCMXPILU}) {
    help += solve(text("-help -pc_type ", type)).output;
  }
  const std::set<std::string> offered = options_in(help, "\n +");
  EXPECT_GT(offered.size(), 10);
  EXPECT_EQ(options_in(run("cat '" MXP_DOCS "/options.md'").output, "\n\\| `"), offered);
}

TEST_F(Tool, HelpListsASolversOptionsAndSolvesNothing) {
  const Finished finished = solve("-f a.mtx -ksp_type mxpcg -help");
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.output, AllOf(HasSubstr("-solvers"), HasSubstr("-ksp_mxp_format"), Not(HasSubstr("3 rows"))));
}

TEST_F(Tool, BadRequestsGetOneLineAndChangeNothing) {
  scratch.write("twice.txt", "1 2\n2 4\n3 6\n");
  const std::string original = scratch.read("a.mtx");
  for (const auto& [options, cause] : std::vector<std::pair<const char*, const char*>>{
           {"-compare", "name a matrix"},
           {"-problem poisson", "no problem is named 'poisson'"},
           {"-problem gauss:1e3", "must be a whole number"},
           {"-problem gauss:1000000", "GB of memory"},
           {"-f none.mtx", "none.mtx: cannot be opened"},
           {"-f a.mtx -solution ./a.mtx", "an input is not overwritten"},
           {"-f a.mtx -json no/out.json", "cannot be written"},
           {"-f a.mtx,a.mtx -rhs b.txt", "-rhs needs a single matrix"},
           {"-f a.mtx -coordinates b.txt", "needs -block_size"},
           {"-f a.mtx -block_size 2", "does not divide"},
           {"-f a.mtx -near_null_space twice.txt", "vector 2 is zero, or a combination"},
           {"-f a.mtx -solvers cg", "a solver is a KSP type, a PC type"},
       }) {
    const Finished finished = solve(options);
    EXPECT_EQ(finished.status, 2) << options;
    EXPECT_THAT(finished.output, AllOf(testing::MatchesRegex("petscmxp-solve: [^\n]*\n"), HasSubstr(cause)));
  }
  EXPECT_EQ(scratch.read("a.mtx"), original);
  const Finished parallel = solve("-f a.mtx -rhs a.mtx", 2);
  EXPECT_EQ(parallel.status, 2);
  EXPECT_THAT(parallel.output, HasSubstr("a.mtx:2: the file holds 3 x 3"));
}

}  // namespace
}  // namespace mxp::test
