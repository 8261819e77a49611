// How multigrid's set-up moves rows between the ranks, against matrices that every rank has whole.
#include "solvers/multigrid/galerkin/shared_rows.hpp"

#include <map>
#include <numeric>
#include <random>

#include "petsc/mpi/network.hpp"
#include "support/ranks.hpp"

namespace mxp::test {
namespace {

using multigrid::Axis;
using multigrid::Numbering;
using Whole = std::map<std::pair<Size, Size>, Scalar>;

/// Draws a count for each rank, of which a third are 0.
std::vector<Size> random_counts(std::mt19937& random) {
  std::vector<Size> counts(ranks_in());
  for (Size& count : counts) count = random() % 3 ? random() % 25 : 0;
  ++counts[random() % counts.size()];
  return counts;
}

/// Small whole numbers, so that sums are exact in any order.
Whole random_matrix(Size rows, Size columns, std::mt19937& random) {
  Whole matrix;
  for (Size k = 0; k < 4 * rows; ++k) {
    const Size row = static_cast<Size>(random() % rows), column = static_cast<Size>(random() % columns);
    matrix[{row, column}] = draw([](auto& bits) { return 1.0 + static_cast<double>(bits() % 9); }, random);
  }
  return matrix;
}

/// Also checks that each row ascends.
template <class Row, class Column>
void add_to(Whole& whole, const OwnedCsr& matrix, const Row& row_of, const Column& column_of) {
  const auto offsets = matrix.row_offsets.to_host(), columns = matrix.column_indices.to_host();
  const auto values = matrix.values.to_host();
  ASSERT_EQ(std::ssize(offsets), matrix.rows + 1);
  for (int i = 0; i < matrix.rows; ++i) {
    for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
      ASSERT_LT(columns[k], matrix.columns);
      EXPECT_TRUE(k == offsets[i] || columns[k - 1] < columns[k]);
      whole[{row_of(i), column_of(columns[k])}] += values[k];
    }
  }
}

class SharedRows : public PetscTest {
 protected:
  static OwnedCsr upload(const Whole& entries, Numbering& rows, Numbering& columns) {
    std::map<std::pair<int, int>, Scalar> local;
    for (const auto& [place, value] : entries) local[{rows.local(place.first), columns.local(place.second)}] = value;
    std::vector<std::int32_t> offsets(rows.size() + 1), indices;
    std::vector<Scalar> values;
    for (const auto& [place, value] : local) {
      ++offsets[place.first + 1];
      indices.push_back(place.second);
      values.push_back(value);
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return {rows.size(), columns.size(), Buffer<std::int32_t>(runtime(), offsets, "offsets"),
            Buffer<std::int32_t>(runtime(), indices, "indices"), Buffer<Scalar>(runtime(), values, "values")};
  }

  Axis random_axis(std::mt19937& random) const {
    const Partition owners = network->partition(random_counts(random)[rank_in()]);
    return {{owners.first(), owners.size()}, owners};
  }

  struct InnerComm {  // a network takes its tags from PETSc
    InnerComm() { ok(PetscCommDuplicate(PETSC_COMM_WORLD, &comm, nullptr)); }
    InnerComm(const InnerComm&) = delete;
    ~InnerComm() { (void)PetscCommDestroy(&comm); }
    MPI_Comm comm = MPI_COMM_NULL;
  } inner;
  std::unique_ptr<Network> network = petsc::make_network(inner.comm);
};

TEST_P(SharedRows, EachOwnerGetsTheSumOfAllParts) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Axis rows = random_axis(random), columns = random_axis(random);
    Whole expected, found;
    OwnedCsr part;
    for (int rank = 0; rank < ranks_in(); ++rank) {
      const Whole entries = random_matrix(rows.owners.total(), columns.owners.total(), random);
      if (rank == rank_in()) part = upload(entries, rows.numbers, columns.numbers);
      for (const auto& [place, value] : entries) {
        if (rows.owners.owns(place.first)) expected[place] += value;
      }
    }

    const multigrid::SplitRows sum = assemble(backend(), *network, part, rows, columns);
    const auto row_of = [&](Size i) { return rows.owners.first() + i; };
    add_to(found, sum.local, row_of, [&](Size j) { return columns.owners.first() + j; });
    add_to(found, sum.remote, row_of, [&](Size j) { return sum.ghosts.at(j); });
    EXPECT_EQ(found, expected);
    EXPECT_EQ(sum.local.columns, columns.owners.size());
    EXPECT_TRUE(std::is_sorted(sum.ghosts.begin(), sum.ghosts.end()));
    for (const Size ghost : sum.ghosts) EXPECT_FALSE(columns.owners.owns(ghost));
  }
}

TEST_P(SharedRows, WantedRowsComeInTheOrderOfTheWish) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Axis rows = random_axis(random), columns = random_axis(random);
    const Whole all = random_matrix(rows.owners.total(), columns.owners.total(), random);
    std::vector<Size> wanted;
    random.discard(rank_in());
    for (Size row = 0; row < rows.owners.total(); ++row) {
      if (!rows.owners.owns(row) && random() % 2) wanted.push_back(row);
    }
    std::shuffle(wanted.begin(), wanted.end(), random);
    Whole own = all, expected = all, found;
    std::erase_if(own, [&](const auto& entry) { return !rows.owners.owns(entry.first.first); });
    const OwnedCsr part = upload(own, rows.numbers, columns.numbers);
    for (const Size row : wanted) rows.numbers.local(row);
    std::erase_if(expected, [&](const auto& entry) {
      return !own.contains(entry.first) && std::count(wanted.begin(), wanted.end(), entry.first.first) == 0;
    });

    const OwnedCsr extended = extend(backend(), *network, part, rows.owners, wanted, columns.numbers);
    EXPECT_EQ(extended.rows, rows.numbers.size());
    add_to(
        found, extended, [&](Size i) { return rows.numbers.global(i); },
        [&](Size j) { return columns.numbers.global(j); });
    EXPECT_EQ(found, expected);
  }
}

MXP_ON_EVERY_TARGET(SharedRows);

}  // namespace
}  // namespace mxp::test
