// The direct solver on a back end whose memory is counted and limited.
#include "api/error.hpp"
#include "problems/dense.hpp"
#include "solvers/dense/direct_solver.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

class LimitedRuntime final : public Runtime {
 public:
  explicit LimitedRuntime(Runtime& inner) : inner_(inner) {}

  std::size_t limit = SIZE_MAX;
  std::size_t held = 0;

  void* allocate(std::size_t bytes, Memory memory, const char* label) override {
    if (bytes > available_bytes()) throw Error(Error::Kind::out_of_memory, bytes, " bytes are needed for the ", label);
    held += bytes;
    return inner_.allocate(bytes, memory, label);
  }
  void release(void* data, std::size_t bytes, Memory memory) noexcept override {
    held -= bytes;
    inner_.release(data, bytes, memory);
  }
  std::size_t available_bytes() override { return limit - held; }

  void zero(void* data, std::size_t bytes) override { inner_.zero(data, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { inner_.copy(to, from, bytes); }
  void upload(void* to, const void* host, std::size_t bytes) override { inner_.upload(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override { inner_.download(host, from, bytes); }
  void synchronize() override { inner_.synchronize(); }
  Stream stream() const override { return inner_.stream(); }
  void order(Stream earlier, Stream later) override { inner_.order(earlier, later); }
  std::unique_ptr<Recording> record(std::function<void()> work) override { return inner_.record(std::move(work)); }

 private:
  Runtime& inner_;
};

using DenseMemoryTest = BackendTest;

TEST_P(DenseMemoryTest, AClimbWithoutRoomStatesItsNeedAndTheNextMatrixIsSolved) {
  constexpr Size n = 768;
  LimitedRuntime memory(runtime());
  memory.limit = 15 * n * n / 2;
  Backend limited{backend().device,    backend().settings, memory,
                  backend().find_blas, backend().vectors,  backend().krylov};
  limited.products = backend().products;
  limited.dense = backend().dense;
  {
    dense::DirectSolver solver(limited, n, dense::Method::lu, {});
    const auto solve = [&](const problems::DenseProblem& problem) {
      const Buffer<double> a(runtime(), problem.matrix(), "matrix"), b(runtime(), problem.solution(), "b"),
          x(runtime(), n, "x");
      solver.factorization().factor({a.data(), n, n, 1, n}, false);
      return solver.solve(b.data(), x.data(), false);
    };
    EXPECT_THAT(
        [&] {
          solve({"graded", n, 1e11});
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("needed for the FP64 factors")));
    EXPECT_EQ(solve({"gauss", n}), dense::Failure::none);
  }
  EXPECT_EQ(memory.held, 0);
}

MXP_ON_EVERY_TARGET(DenseMemoryTest);

}  // namespace
}  // namespace mxp::test
