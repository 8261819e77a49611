// What arrives on a leader is, entry for entry, what the ranks hold.
#include <numeric>
#include <random>

#include "gather/fixture.hpp"
#include "petsc/gather/grouping.hpp"
#include "petsc/gather/matrix.hpp"

namespace mxp::test {
namespace {

using Transfers = GatherTest;

TEST_P(Transfers, ArraysOfAnyShapeGoToTheLeaderAndBackInManyRounds) {
  for (const bool has_shared_memory : {true, false}) {
    const petsc::Group group(PETSC_COMM_WORLD, rank_in() == 1);
    std::optional<NoSharedMemory> lack;
    if (!has_shared_memory) lack.emplace();
    petsc::Channel channel(group, 64);
    lack.reset();
    EXPECT_EQ(channel.is_shared(), has_shared_memory);

    std::mt19937 random(1);
    const int place = rank_in(group.members());
    for (int trial = 0; trial < 24; ++trial) {
      std::vector<Size> parts(ranks_in(group.members()));
      for (Size& part : parts) part = random() % 4 == 0 ? 0 : static_cast<Size>(random() % (trial % 2 ? 40 : 4));
      const Size rows = std::reduce(parts.begin(), parts.end()), columns = 1 + trial % 5;
      const Size start = std::reduce(parts.begin(), parts.begin() + place);
      const Buffer<Size> whole(runtime(), group.is_leader() ? rows * columns : 0, "test array");

      channel.gather(runtime(), {parts, columns}, whole.data(), [&](Size column, Size first, std::span<Size> entries) {
        std::iota(entries.begin(), entries.end(), column * rows + start + first);
      });
      std::vector<Size> expected(whole.size());
      std::iota(expected.begin(), expected.end(), 0);
      EXPECT_EQ(whole.to_host(), expected) << "trial " << trial;

      Size right = 0;
      channel.scatter(runtime(), {parts, columns}, whole.data(),
                      [&](Size column, Size first, std::span<const Size> got) {
                        for (Size next = column * rows + start + first; const Size entry : got)
                          right += entry == next++;
                      });
      EXPECT_EQ(right, parts[place] * columns) << "trial " << trial;
    }
  }
}

TEST_P(Transfers, TheLeadersMatrixIsTheUsersInTheirNumbering) {
  if (ranks_in() == 1) GTEST_SKIP();
  const ShuffledWorld shuffled;
  const SparseRows a = random_graph(61, 3, 0.5, 0.3).with_phases();
  for (const PetscInt local_rows : odd_layouts(a.size())) {
    const Scoped<Mat> matrix = make_mat(a, MATAIJ, 1, local_rows, shuffled);
    for (const int size : {0, 1, 2}) {
      const auto group = petsc::find_group(petsc::comm_of<Mat>(matrix), petsc::Sharing::node, size);
      petsc::GatheredMat gathered(matrix, group, backend());
      gathered.follow();
      if (!group->is_leader()) continue;

      const petsc::Owned<Mat> whole = petsc::host_aij(gathered.on_leader());
      const petsc::GatheredLayout& layout = gathered.rows();
      for (int i = 0; i < a.size(); ++i) {
        const auto row = static_cast<PetscInt>(layout.renumber(i));
        if (row < layout.first() || row >= layout.first() + layout.size()) continue;
        std::map<PetscInt, Scalar> renumbered;
        for (const auto& [j, value] : a.rows[i]) renumbered[static_cast<PetscInt>(layout.renumber(j))] = value;
        PetscInt count = 0;
        const PetscInt* columns = nullptr;
        const PetscScalar* values = nullptr;
        ok(MatGetRow(whole, row, &count, &columns, &values));
        std::vector<std::pair<PetscInt, Scalar>> found(count);
        for (PetscInt k = 0; k < count; ++k) found[k] = {columns[k], from_petsc(values[k])};
        ok(MatRestoreRow(whole, row, &count, &columns, &values));
        EXPECT_EQ(found, decltype(found)(renumbered.begin(), renumbered.end()))
            << "row " << i << ", groups of " << size;
      }
    }
  }
}

MXP_ON_EVERY_DEVICE(Transfers);

}  // namespace
}  // namespace mxp::test
