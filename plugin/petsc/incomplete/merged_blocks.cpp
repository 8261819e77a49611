#include "petsc/incomplete/merged_blocks.hpp"

#include <algorithm>
#include <numeric>

#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::petsc {
namespace {

/// A parallel matrix with each rank's blocks along its diagonal.
Owned<Mat> join_blocks(MPI_Comm comm, const BlockFactors& blocks) {
  PetscInt rows = 0, end = 0;
  for (const auto& block : blocks) rows += rows_of(block->matrix());
  call_mpi(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, comm));
  std::vector<PetscInt> offsets{0}, columns;
  std::vector<Scalar> values;
  collectively(comm, [&] {
    for (const auto& block : blocks) {
      const Owned<Mat> readable = to_readable(block->matrix(), false);
      const CsrAccess access(host_backend(), readable);
      const auto [pattern, entries] = access.csr().local;
      const auto first_row = static_cast<PetscInt>(end - rows + std::ssize(offsets) - 1), first_entry = offsets.back();
      for (int i = 0; i < pattern.rows; ++i) offsets.push_back(first_entry + pattern.row_offsets[i + 1]);
      for (Size k = 0; k < pattern.entries; ++k) columns.push_back(first_row + pattern.column_indices[k]);
      values.insert(values.end(), entries, entries + pattern.entries);
    }
  });
  Owned<Mat> joined;
  call(MatCreateMPIAIJWithArrays(comm, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, offsets.data(), columns.data(),
                                 to_petsc(values.data()), joined.out()));
  return joined;
}

bool is_diagonal_block(Mat pmat, const BlockFactors& blocks) {
  Mat diagonal = nullptr;
  call(MatGetDiagonalBlock(pmat, &diagonal));
  return blocks.size() == 1 && blocks.front()->matrix() == diagonal;
}

/// Appends an ordering of a block's rows, or of its blocks of rows, or else the natural one.
void append_order(const std::vector<std::int32_t>& order, int rows, std::vector<std::int32_t>& all) {
  const int size = order.empty() ? 1 : rows / static_cast<int>(order.size());
  for (int k = 0; k < rows; ++k) all.push_back(order.empty() ? k : order[k / size] * size + k % size);
}

}  // namespace

const char* obstacle_to_merging(MPI_Comm comm, const BlockFactors& blocks) {
  constexpr int count = 9;
  std::array<double, 2 * count> extremes{};  // the greatest of each setting, and then of its negative
  extremes.fill(blocks.empty() ? HUGE_VAL : -HUGE_VAL);
  for (const auto& block : blocks) {
    const incomplete::Options request = block->request(true);
    const IncompleteStructure& structure = request.structure;
    const auto number = [](auto choice) { return 1.0 * static_cast<int>(choice); };
    const double settings[count]{
        number(structure.fill_levels),
        number(structure.node_size),
        number(structure.is_symmetric + 2 * structure.adds_diagonal + 4 * structure.is_hermitian),
        number(structure.solve),
        number(request.shift),
        request.shift_amount,
        request.zero_pivot,
        number(request.pivots_in_blocks),
        request.format ? number(*request.format) : -1};
    for (int k = 0; k < count; ++k) {
      extremes[k] = std::max(extremes[k], settings[k]);
      extremes[count + k] = std::max(extremes[count + k], -settings[k]);
    }
  }
  MpiCommunicator(comm).maximum(extremes);
  const bool are_alike =
      std::equal(&extremes[0], &extremes[count], &extremes[count], [](double a, double b) { return a == -b; });
  return are_alike ? nullptr : "a rank has no block, or the blocks have different settings";
}

void MergedBlocks::collect(const std::shared_ptr<Group>& group, Backend& backend, Mat pmat, const BlockFactors& blocks,
                           const Subdomains* subdomains) {
  MpiCommunicator ranks(group->all());
  const auto gather = [&](Mat matrix) {
    std::shared_ptr<GatheredMat> gathered = GatheredMat::of(matrix, group, backend);
    gathered->renew();
    return gathered;
  };
  blocks_.reset();
  if (ranks.any(subdomains || !is_diagonal_block(pmat, blocks))) blocks_ = gather(join_blocks(group->all(), blocks));
  if (subdomains && !restriction_) {
    prolongation_ = gather(subdomains->prolongation(false));
    restriction_ = gather(subdomains->restriction(false));
  }

  const auto is_ordered = [](const auto& block) { return !block->request(true).structure.row_order.empty(); };
  const bool has_orderings = ranks.any(std::ranges::any_of(blocks, is_ordered));
  std::vector<std::int32_t> sizes, row_order, column_order;
  for (const auto& block : blocks) {
    request_ = block->request(true);
    sizes.push_back(static_cast<std::int32_t>(rows_of(block->matrix())));
    if (!has_orderings) continue;
    append_order(request_.structure.row_order, sizes.back(), row_order);
    append_order(request_.structure.column_order, sizes.back(), column_order);
  }
  IncompleteStructure& merged = request_.structure;
  sizes = group->collect(sizes);
  merged.row_order = group->collect(row_order);
  merged.column_order = group->collect(column_order);
  merged.block_starts.resize(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), merged.block_starts.begin(), 0);
  for (std::size_t k = 0; has_orderings && k < sizes.size(); ++k) {
    const std::int32_t first = merged.block_starts[k];
    for (int i = first; i < first + sizes[k]; ++i) merged.row_order[i] += first, merged.column_order[i] += first;
  }
}

const std::shared_ptr<IncompleteFactor>& MergedBlocks::request(Mat whole) {
  factor_->request_all(blocks_ ? blocks_->on_leader() : whole, request_);
  return factor_;
}

}  // namespace mxp::petsc
