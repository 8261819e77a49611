// mxpjacobi: point or block Jacobi, with a precision for each block.
#include "pc/sparse_pc.hpp"
#include "pc/sparse_types.hpp"
#include "petsc/access/csr_access.hpp"
#include "petsc/runtime/queries.hpp"
#include "solvers/preconditioners/block_jacobi.hpp"
#include "solvers/preconditioners/diagonal.hpp"

namespace mxp::pc {
namespace {

class Jacobi final : public SparsePc {
 public:
  explicit Jacobi(PC pc) : SparsePc(pc) {}

  Preconditioner& preconditioner(bool transposed) override { return transposed && transpose_ ? *transpose_ : *m_; }
  bool is_diagonal() const override { return block_size_ == 1; }

 private:
  void read_options(petsc::OptionSection& section) override {
    section.read("-pc_mxp_block_size", "The order of the blocks; 0 for the matrix's block size", wanted_block_size_, 0,
                 largest_diagonal_block);
  }

  const char* obstacle_to_gathering(Mat matrix) const override {
    const Partition owners = petsc::row_owners_of(matrix);
    for (int rank = 0; wanted_block_size_ > 0 && rank < owners.ranks(); ++rank) {
      if (owners.size_of(rank) % wanted_block_size_ != 0) return "a rank's rows end inside a block of mxpjacobi";
    }
    return nullptr;
  }
  bool is_costly() const override { return false; }

  bool build(Mat matrix) override {
    if (format && format != Format::fp16 && format != Format::fp32 && format != Format::fp64) {
      throw Error(Error::Kind::unsupported, "mxpjacobi stores fp16, fp32 or fp64, not ", name_of(*format));
    }
    PetscInt mat_block_size = 1;
    petsc::call(MatGetBlockSize(matrix, &mat_block_size));
    const bool takes_blocks = mat_block_size <= largest_diagonal_block && !petsc::lacks_entries(matrix);
    block_size_ = wanted_block_size_ ? wanted_block_size_ : takes_blocks ? static_cast<int>(mat_block_size) : 1;
    return block_size_ == 1 && format.value_or(Format::fp64) == Format::fp64 ? build_points(matrix)
                                                                             : build_blocks(matrix);
  }

  /// Each block has a scale factor. For blocks of order 1 that cancels the saving of a narrow format, so they are
  /// stored in FP64 unless a format is forced.
  bool build_points(Mat matrix) {
    std::optional<Buffer<Scalar>> inverse = invert_diagonal(matrix);
    if (!inverse) return false;
    points_ = std::move(*inverse);
    m_ = std::make_unique<DiagonalPreconditioner>(space(), points_.data());
    return true;
  }

  bool build_blocks(Mat matrix) {
    const petsc::Owned<Mat> readable = petsc::to_readable(matrix, false);
    space().communicator.check_collectively([&] {
      const petsc::CsrAccess access(space().backend, readable);
      const CsrBlock local = access.csr().local;
      blocks_ = space().backend.block_diagonal->invert(local.pattern, local.values, block_size_, format);
    });
    m_ = std::make_unique<BlockJacobiPreconditioner>(*blocks_, false);
    transpose_ = std::make_unique<BlockJacobiPreconditioner>(*blocks_, true);
    const BlockCensus census = blocks_->census();
    counts_ = {static_cast<double>(census.fp16), static_cast<double>(census.fp32), static_cast<double>(census.fp64)};
    space().communicator.sum(counts_);
    return census.not_finite == 0;
  }

  void release() override {
    m_.reset();
    transpose_.reset();
    blocks_.reset();
    points_ = {};
  }

  double flops() const override { return (2.0 * block_size_ - 1) * static_cast<double>(space().size); }

  Report describe() const override {
    Report report;
    report.set("block_size", block_size_);
    if (!blocks_) {
      report.say("points, stored in fp64, Kokkos kernel");
      return report;
    }
    const auto count = [&](int k) { return static_cast<Size>(counts_[k]); };
    report.say("blocks of ", block_size_, ": ", count(0), " stored in fp16, ", count(1), " in fp32, ", count(2),
               " in fp64, Kokkos kernel");
    report.set("blocks.fp16", count(0));
    report.set("blocks.fp32", count(1));
    report.set("blocks.fp64", count(2));
    return report;
  }

  int wanted_block_size_ = 0;
  int block_size_ = 1;
  Buffer<Scalar> points_;
  std::unique_ptr<BlockInverse> blocks_;
  std::array<double, 3> counts_{};
  std::unique_ptr<Preconditioner> m_, transpose_;
};

}  // namespace

PetscErrorCode create_jacobi(PC pc) {
  return petsc::guarded([&] { SparsePc::install(pc, std::make_unique<Jacobi>(pc)); });
}

}  // namespace mxp::pc
