// Where the device time of a dense solve goes, by kind of kernel.
//
//     dense_profile gauss:32768 graded:32768:1e12 fp16 64 bie:16384
//
// A format's name, auto, or a number of right-hand sides applies to the problems after it. Each problem is solved once
// before it is profiled.
#include "case.hpp"
#include "loader/loader.hpp"
#include "solvers/direct/dense/direct_solver.hpp"
#include "timed_kernels.hpp"

namespace mxp::benchmark {
namespace {

void profile(Backend& plain, const std::string& name, Size columns, const dense::FactorOptions& options) {
  const problems::DenseProblem problem = problem_named(name);
  const Size n = problem.size();
  const Buffer<Scalar> entries(plain.runtime, n * n, "matrix"), exact(plain.runtime, problem.solution(), "solution");
  const Buffer<Scalar> b(plain.runtime, n * columns, "right-hand sides"), x(plain.runtime, n * columns, "solutions");
  problem.fill_on_device(0, n, entries.data(), n);
  const MatrixView<const Scalar> a{entries.data(), n, n, 1, n};
  plain.dense->multiply(a, {exact.data(), b.data()});
  for (Size k = 1; k < columns; ++k) plain.runtime.copy(b.data() + k * n, b.data(), exact.bytes());

  Timeline timeline(plain.runtime.stream());
  Backend timed = timed_backend(plain, timeline);
  const dense::Method method = problem.is_positive_definite() ? dense::Method::cholesky : dense::Method::lu;
  for (Backend* backend : {&plain, &plain, &timed}) {
    plain.runtime.synchronize();
    timeline.clear();
    timeline.charge("start");
    const Stopwatch watch;
    dense::DirectSolver solver({*backend, n}, method, options);
    solver.factorization().factor(a, {});
    const double factored = watch.milliseconds();
    const dense::Failure failure = solver.solve({b.data(), n, columns, 1, n}, {x.data(), n, columns, 1, n}, false);
    std::printf("%s: factored after %.2f ms, solved after %.2f ms, failure: %s\n", name.c_str(), factored,
                watch.milliseconds(), dense::describe(failure));
    if (backend != &timed) continue;
    for (const std::string& line : solver.describe().lines) std::printf("  %s\n", line.c_str());
    timeline.print_and_clear();
  }
  std::fflush(stdout);
}

void run(const std::vector<std::string>& arguments) {
  const auto [backend, obstacle] = loader::try_cuda_backend({}, {});
  if (!backend) throw Error(Error::Kind::unsupported, obstacle);
  dense::FactorOptions options;
  Size columns = 1;
  for (const std::string& argument : arguments) {
    if (argument == "auto" || format_named(argument)) {
      options.format = format_named(argument);
    } else if (std::isdigit(argument[0])) {
      columns = std::stoi(argument);
    } else {
      profile(*backend, argument, columns, options);
    }
  }
}

}  // namespace
}  // namespace mxp::benchmark

int main(int argc, char** argv) {
  try {
    mxp::benchmark::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
