// mxpchebyshev: a Chebyshev polynomial in the Jacobi-scaled matrix.
#include <cmath>

#include "pc/sparse_pc.hpp"
#include "pc/sparse_types.hpp"
#include "petsc/access/mat_source.hpp"
#include "solvers/multigrid/cycle/chebyshev.hpp"

namespace mxp::pc {
namespace {

class Chebyshev final : public SparsePc {
 public:
  explicit Chebyshev(PC pc) : SparsePc(pc) {}

  /// The transpose is built at its first use, from the matrix as it is then.
  Preconditioner& preconditioner(bool transposed) override {
    if (transposed && !transpose_) build_late(transpose_, [&] { transpose_ = make(make_level(true)); });
    return transposed ? *transpose_ : *m_;
  }
  double flops() const override { return m_->flops(); }

 private:
  void read_options(petsc::OptionSection& section) override {
    section.read("-pc_mxp_degree", "The number of Chebyshev steps; all but the first multiply by the matrix",
                 options_.degree, 1, 100);
    section.read("-pc_mxp_eigenvalue_range", "The ratio of the largest to the smallest eigenvalue that it damps",
                 options_.range, 1.1, 1e6);
  }

  bool build(Mat matrix) override {
    std::optional<Buffer<Scalar>> inverse = invert_diagonal(matrix);
    if (!inverse) return false;
    inverse_diagonal_ = std::move(*inverse);
    multigrid::Level level = make_level(false);
    largest_ = multigrid::bound_eigenvalues(level, format, expected_vectors());
    if (!std::isfinite(largest_)) return false;
    m_ = make(std::move(level));
    return true;
  }

  multigrid::Level make_level(bool transposed) const {
    multigrid::Level level(space(), std::make_shared<petsc::MatSource>(space().backend, space().communicator,
                                                                       petsc::to_readable(matrix(), transposed)));
    level.set_inverse_diagonal(inverse_diagonal_.data());
    return level;
  }

  std::unique_ptr<multigrid::CyclePreconditioner> make(multigrid::Level level) const {
    return multigrid::make_chebyshev(std::move(level), largest_, options_, format, expected_vectors());
  }

  void release() override {
    m_.reset();
    transpose_.reset();
    inverse_diagonal_ = {};
  }

  Report describe() const override { return m_->describe(); }

  multigrid::ChebyshevOptions options_;
  double largest_ = 0;
  Buffer<Scalar> inverse_diagonal_;
  std::unique_ptr<multigrid::CyclePreconditioner> m_, transpose_;
};

}  // namespace

PetscErrorCode create_chebyshev(PC pc) {
  return petsc::guarded([&] { SparsePc::install(pc, std::make_unique<Chebyshev>(pc)); });
}

}  // namespace mxp::pc
