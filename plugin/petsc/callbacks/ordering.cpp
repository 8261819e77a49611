#include "petsc/callbacks/ordering.hpp"

#include <algorithm>

#include "loader/metis.hpp"
#include "petsc/access/index_set.hpp"
#include "petsc/runtime/handle.hpp"
#include "solvers/direct/sparse/dissection.hpp"

namespace mxp::petsc {
namespace {

using multifrontal::Graph;
using multifrontal::Indices;

/// Each vertex comes where its first row does.
Indices order_as_given(const std::vector<PetscInt>& given, const Graph& graph, const Indices& vertex_of_row) {
  const Size block_size = std::ssize(vertex_of_row) / std::ssize(given);
  std::vector<bool> is_placed(graph.size());
  Indices order;
  for (const PetscInt block : given) {
    for (Size k = 0; k < block_size && block >= 0 && block < std::ssize(given); ++k) {
      const int vertex = vertex_of_row[block * block_size + k];
      if (!is_placed[vertex]) order.push_back(vertex);
      is_placed[vertex] = true;
    }
  }
  if (std::ssize(order) != graph.size())
    throw Error(Error::Kind::invalid, "The ordering is not a permutation of the rows");
  return order;
}

Indices order_by_petsc(const std::string& name, const Graph& graph) {
  std::vector<PetscInt> offsets{0}, columns;
  for (int v = 0; v < graph.size(); ++v) {
    columns.insert(columns.end(), graph.neighbours[v].begin(), graph.neighbours[v].end());
    columns.push_back(v);
    std::sort(columns.begin() + offsets.back(), columns.end());
    offsets.push_back(static_cast<PetscInt>(columns.size()));
  }
  std::vector<PetscScalar> ones(columns.size(), 1);
  Owned<Mat> pattern;
  Owned<IS> of_rows, of_columns;
  call(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, graph.size(), graph.size(), offsets.data(), columns.data(),
                                 ones.data(), pattern.out()));
  call(MatGetOrdering(pattern, name.c_str(), of_rows.out(), of_columns.out()));
  return indices_of<Indices::value_type>(of_rows);
}

ChosenOrdering named(multifrontal::Ordering order, const std::string& property, const std::string& words) {
  return {std::move(order), {{"ordering: " + words}, {{"ordering", property}}}};
}

}  // namespace

ChosenOrdering choose_ordering(const std::string& name, const std::vector<PetscInt>& given, int threads) {
  if (!given.empty()) return named(std::bind_front(order_as_given, given), "given", "as given");
  const auto by_petsc = [](const std::string& type, const std::string& reason) {
    return named([type](const Graph& graph, const Indices&) { return order_by_petsc(type, graph); }, type,
                 "PETSc's " + type + reason);
  };
  if (name != MATORDERINGEXTERNAL) return by_petsc(name, "");
  const MxpMetis* const metis = loader::metis().functions;
  if (!metis) return by_petsc(MATORDERINGND, ", which fills in more than METIS would; " + loader::metis().obstacle);
  return named([=](const Graph& graph, const Indices&) { return multifrontal::dissect(*metis, graph, threads); },
               "metis", text("METIS, on ", threads, threads == 1 ? " thread" : " threads"));
}

}  // namespace mxp::petsc
