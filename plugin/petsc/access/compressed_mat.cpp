#include "petsc/access/compressed_mat.hpp"

#include "petsc/access/product.hpp"
#include "petsc/runtime/logging.hpp"

namespace mxp::petsc {

const char* obstacle_to_compression(Mat matrix) {
  if (const char* obstacle = lacks_entries(matrix)) return obstacle;
  return has_replaced_product(matrix) ? "the application has replaced the matrix's MatMult()" : nullptr;
}

Size stored_entries_of(Mat matrix) {
  Size entries = 0;
  for (Mat leaf : leaves_of(matrix)) {
    MatInfo info{};
    call(MatGetInfo(leaf, MAT_LOCAL, &info));
    entries += static_cast<Size>(info.nz_used);
  }
  return entries;
}

bool multiplies_by_blocks(Mat matrix) {
  PetscInt block_size = 1, nodes = 0;
  call(MatGetBlockSize(matrix, &block_size));
  if (has_base_type(matrix, MATSEQBAIJ, MATMPIBAIJ)) return block_size > 1;
  if (!has_base_type(matrix, MATSEQAIJ, MATMPIAIJ)) return false;
  Mat block = nullptr;
  PetscInt* sizes = nullptr;
  call(MatGetDiagonalBlock(matrix, &block));
  call(MatInodeGetInodeSizes(block, &nodes, &sizes, nullptr));
  return sizes && 2 * nodes <= local_rows_of(matrix);
}

void CompressedMat::follow(Mat matrix) {
  matrix_ = matrix;
  const MatStamp stamp(matrix);
  if (space_.communicator.any(stamp != stamp_)) is_read_ = false;
  stamp_ = stamp;
}

RoundedMatrix* CompressedMat::rounded(const Rounding& rounding) const {
  return is_current(rounded_.values) && rounded_.matrix->rounding() == rounding ? rounded_.matrix.get() : nullptr;
}

void CompressedMat::convert(bool wants_exact, const std::optional<Rounding>& rounding, const Scalar* diagonal) {
  const auto lacks_exact = [&] { return wants_exact && !exact(); };
  const auto lacks_rounded = [&] { return rounding && !rounded(*rounding); };
  if (!lacks_exact() && !lacks_rounded()) return;
  read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
    conversions_ += lacks_exact() || lacks_rounded();  // a new assembly may have left the values as they were
    if (lacks_exact()) {
      fit_to_pattern(exact_, plan, Format::fp64, Format::fp64).refresh(csr);
      exact_.values = values_number_;
    }
    if (lacks_rounded()) {
      if (rounded_.matrix && rounded_.matrix->rounding() != *rounding) rounded_ = {};
      fit_to_pattern(rounded_, space_, plan, *rounding).refresh(csr, diagonal);
      rounded_.values = values_number_;
    }
  });
}

template <class Matrix, class... Arguments>
Matrix& CompressedMat::fit_to_pattern(Copy<Matrix>& copy, const Arguments&... arguments) {
  copy.values = 0;
  if (copy.pattern == source_.pattern_number()) return *copy.matrix;
  copy = {};
  std::unique_ptr<Matrix> fresh;
  space_.communicator.check_collectively([&] { fresh = std::make_unique<Matrix>(arguments...); });
  copy = {std::move(fresh), source_.pattern_number()};
  return *copy.matrix;
}

bool CompressedMat::has_changed_silently() {
  if (!has_silent_change_ && (is_current(exact_.values) || is_current(rounded_.values))) read([](auto&...) {});
  return std::exchange(has_silent_change_, false);
}

void CompressedMat::read(const SparseSource::Reader& reader) {
  const LoggedEvent event(Event::convert);
  source_.follow(to_readable(matrix_, transposed_));
  source_.read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
    const auto hash = [&](const CsrBlock& block) {
      return space_.kernels().fingerprint(block.pattern.entries, block.values);
    };
    const std::array<std::uint64_t, 3> hashes{hash(csr.local), hash(csr.remote),
                                              static_cast<std::uint64_t>(source_.pattern_number())};
    if (space_.communicator.any(hashes != hashes_)) {
      ++values_number_;
      has_silent_change_ |= is_read_;
    }
    hashes_ = hashes;
    is_read_ = true;
    reader(csr, plan);
  });
  source_.follow({});  // it may be a converted copy
}

}  // namespace mxp::petsc
