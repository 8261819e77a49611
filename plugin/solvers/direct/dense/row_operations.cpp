#include "solvers/direct/dense/row_operations.hpp"

#include "parallel/staging_buffer.hpp"
#include "solvers/direct/symmetry_probe.hpp"

namespace mxp::dense {
namespace {

/// Bounds a message, and keeps the strided side of a transposition in the cache.
constexpr Size columns_at_once = 512;

/// Gives each of two ranks its piece of the other's rows of the transpose.
void swap_transposed(RowLayout& layout, int other, MatrixView<const Scalar> a, MatrixView<Scalar> t,
                     StagingBuffer& outgoing, StagingBuffer& incoming) {
  PieceKernels& pieces = *layout.backend().pieces;
  const Size start = layout.owners().start_of(other), theirs = layout.owners().size_of(other), own = layout.size();
  for (Size done = 0; done < std::max(own, theirs); done += columns_at_once) {
    const Size sent = std::clamp<Size>(theirs - done, 0, columns_at_once),
               received = std::clamp<Size>(own - done, 0, columns_at_once);
    pieces.copy(a.block(0, start + done, own, sent), packed(outgoing.data<Scalar>(), own, sent));
    const std::span<std::byte> arrival = incoming.incoming(bytes_of(incoming.data<Scalar>(), theirs * received));
    layout.network()->exchange({{outgoing.outgoing(bytes_of(outgoing.data<Scalar>(), own * sent)), other}},
                               {{arrival, other}});
    incoming.open(arrival);
    pieces.copy(packed(incoming.data<Scalar>(), theirs, received).transposed(), t.block(done, start, received, theirs));
  }
}

}  // namespace

/// A rank's rows need all of x, and their transpose adds to all of y.
void multiply(RowLayout& layout, MatrixView<const Scalar> a, bool transposed, DenseProduct product) {
  Backend& backend = layout.backend();
  product.is_hermitian &= !layout.network() && !(transposed && has_complex_scalars);
  if (!transposed || product.is_hermitian) {
    product.x = layout.whole({product.x, a.rows, 1, 1, a.rows}).data;
    if (a.rows > 0) backend.dense->multiply(a, product);
    return;
  }
  // A rank without rows has null vectors, and must join the sums all the same.
  std::array wanted{static_cast<double>(product.y != nullptr), static_cast<double>(product.magnitudes != nullptr)};
  layout.communicator().maximum(wanted);
  for (const bool of_magnitudes : {false, true}) {
    if (wanted[of_magnitudes] == 0) continue;
    const auto fill = [&](MatrixView<Scalar> terms) {
      if (a.rows == 0) return backend.runtime.zero(terms.data, a.columns * sizeof(Scalar));
      DenseProduct part{.x = product.x};
      (of_magnitudes ? part.magnitudes : part.y) = terms.data;
      backend.dense->multiply(a.transposed(), part);
    };
    layout.sum(fill, packed(of_magnitudes ? product.magnitudes : product.y, a.rows, 1));
  }
}

bool seems_hermitian(RowLayout& layout, MatrixView<const Scalar> a) {
  Runtime& runtime = layout.backend().runtime;
  Buffer<Scalar> x, product, transposed_product;
  layout.communicator().check_collectively([&] {
    const std::vector<Scalar> whole = symmetry_probe(layout.order());
    x = Buffer<Scalar>(runtime, layout.own_part(whole), "probe");
    for (Buffer<Scalar>* y : {&product, &transposed_product}) *y = Buffer<Scalar>(runtime, a.rows, "probe's product");
  });
  multiply(layout, a, false, {x.data(), product.data()});
  multiply(layout, a, true, {x.data(), transposed_product.data()});
  return is_nearly_hermitian(layout.communicator(), product.to_host(), transposed_product.to_host());
}

Buffer<Scalar> transpose(RowLayout& layout, MatrixView<const Scalar> a) {
  Backend& backend = layout.backend();
  Network* const network = layout.network();
  const Size own = layout.size(), first = layout.first();
  Buffer<Scalar> storage;
  StagingBuffer outgoing, incoming;
  layout.communicator().check_collectively([&] {
    storage = Buffer<Scalar>(backend.runtime, own * layout.order(), "FP64 copy of a dense matrix");
    if (!network) return;
    outgoing = StagingBuffer(backend, *network, own * columns_at_once * sizeof(Scalar), "outgoing entries");
    incoming = StagingBuffer(backend, *network, layout.order() * columns_at_once * sizeof(Scalar), "incoming entries");
  });

  const MatrixView<Scalar> t = packed(storage.data(), own, layout.order());
  for (Size done = 0; done < own; done += columns_at_once) {
    const Size count = std::min(columns_at_once, own - done);
    backend.pieces->copy(a.block(done, first, count, own).transposed(), t.block(0, first + done, own, count));
  }
  // In each round the ranks form pairs whose numbers have the same sum.
  const int ranks = layout.owners().ranks();
  for (int round = 0; network && round < ranks; ++round) {
    const int other = (round - network->rank() + ranks) % ranks;
    if (other != network->rank()) swap_transposed(layout, other, a, t, outgoing, incoming);
  }
  return storage;
}

Buffer<Scalar> symmetrize(RowLayout& layout, MatrixView<const Scalar> a, Copy::Part triangle, bool is_hermitian) {
  Buffer<Scalar> storage = transpose(layout, a);
  const Size own = layout.size(), first = layout.first();
  const MatrixView<Scalar> s = packed(storage.data(), own, layout.order());
  PieceKernels& pieces = *layout.backend().pieces;
  const bool conjugates = has_complex_scalars && is_hermitian;
  if (conjugates) pieces.copy(s, s, {.entries = Copy::Entries::conjugates});
  pieces.copy(a.block(0, first, own, own), s.block(0, first, own, own), {.part = triangle});
  const MatrixView<Scalar> diagonal{s.block(0, first, own, own).data, 1, own, 1, own + 1};
  if (conjugates) pieces.copy(diagonal, diagonal, {.entries = Copy::Entries::real_parts});
  const bool is_lower = triangle == Copy::Part::lower_triangle;
  const Size start = is_lower ? 0 : first + own, count = is_lower ? first : layout.order() - start;
  pieces.copy(a.block(0, start, own, count), s.block(0, start, own, count));
  return storage;
}

}  // namespace mxp::dense
