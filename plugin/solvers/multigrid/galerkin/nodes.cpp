#include "solvers/multigrid/galerkin/nodes.hpp"

namespace mxp::multigrid {
namespace {

/// Appends the ghosts' entries, where a halo moves nothing smaller than a complex FP32 number.
void share_as_real_parts(const VectorSpace& space, Halo& halo, float* entries) {
  Runtime& runtime = space.backend.runtime;
  Buffer<Scalar32> sent, received;
  space.communicator.check_collectively([&] {
    const std::vector<float> own = download(runtime, entries, space.size);
    sent = Buffer<Scalar32>(runtime, std::vector<Scalar32>(own.begin(), own.end()), "states of nodes");
    received = Buffer<Scalar32>(runtime, std::ssize(halo.ghosts()), "states of ghost nodes");
  });
  halo.begin(sent.data());
  halo.end(received.data());
  std::vector<float> ghosts;
  for (const Scalar32 entry : received.to_host()) ghosts.push_back(real_part(entry));
  if (!ghosts.empty()) runtime.upload(entries + space.size, ghosts.data(), ghosts.size() * sizeof(float));
}

}  // namespace

NodeLayout::NodeLayout(const VectorSpace& space, Network& network, const DistributedCsr& csr,
                       const DistributedPlan& plan, int node_size)
    : space_(space), node_size_(node_size), owners_(network.partition(space.size / node_size)), halo_(plan.halo) {
  if (!halo_ && node_size == 1) return;
  std::vector<Size> unknowns;
  space.communicator.check_collectively([&] {
    std::vector<std::int32_t> places;
    for (const Size column : halo_ ? halo_->ghosts() : std::span<const Size>()) {
      if (ghosts_.empty() || ghosts_.back() != column / node_size) ghosts_.push_back(column / node_size);
      places.push_back(static_cast<std::int32_t>((std::ssize(ghosts_) - 1) * node_size + column % node_size));
    }
    for (Size k = 0; k < std::ssize(ghosts_) * node_size; ++k)
      unknowns.push_back(ghosts_[k / node_size] * node_size + k % node_size);
    if (node_size > 1) ghost_places_ = Buffer<std::int32_t>(space.backend.runtime, places, "places of ghosts");
    blocks_ = space.backend.multigrid->find_blocks(rows_of(csr));
  });
  if (halo_ && node_size > 1) halo_ = network.make_halo(space.backend, network.partition(space.size), unknowns);
}

NodeRows NodeLayout::rows_of(const DistributedCsr& csr) const {
  return {csr, node_size_, static_cast<std::int32_t>(ghosts_.size()), ghost_places_.data()};
}

NodeCsr NodeLayout::read(const DistributedCsr& csr, Buffer<Scalar>& copy) const {
  if (!blocks_.has_pattern()) return {csr.local.pattern, csr.local.values};
  NodeCsr a{blocks_.pattern(), csr.local.values, node_size_, node_size_};
  space_.communicator.check_collectively([&] {
    if (blocks_.scalar_entries() == csr.local.pattern.entries && csr.remote.pattern.entries == 0) return;
    copy = Buffer<Scalar>(space_.backend.runtime, blocks_.scalar_entries(), "blocks of a matrix");
    space_.backend.multigrid->fill_blocks(rows_of(csr), a.pattern, copy.data());
    a.values = copy.data();
  });
  return a;
}

const Scalar* NodeLayout::with_ghosts(const Scalar* vector, Buffer<Scalar>& copy) const {
  if (!halo_) return vector;
  space_.communicator.check_collectively([&] {
    copy = Buffer<Scalar>(space_.backend.runtime, space_.size + std::ssize(halo_->ghosts()), "vector with ghosts");
  });
  space_.copy(vector, copy.data());
  halo_->begin(vector);
  halo_->end(copy.data() + space_.size);
  return copy.data();
}

OtherRanks NodeLayout::other_ranks() const {
  if (!halo_) return {};
  const auto share_words = [this](std::uint32_t* entries) {  // a halo copies FP32 numbers bit for bit
    if (has_complex_scalars) return share_as_real_parts(space_, *halo_, reinterpret_cast<float*>(entries));
    space_.communicator.agree();
    halo_->begin({entries, Format::fp32});
    halo_->end(entries + space_.size);
  };
  return {owners_.first(), share_words, [this](bool condition) { return space_.communicator.any(condition); }};
}

/// Global numbers travel as FP64 numbers, which hold them exactly.
void NodeLayout::share(CoarseNodes& coarse, Numbering& numbers) const {
  if (!halo_) return;
  Runtime& runtime = space_.backend.runtime;
  Buffer<Scalar> sent, received;
  space_.communicator.check_collectively([&] {
    std::vector<Scalar> global;
    global.reserve(space_.size);
    for (const std::int32_t node : download(runtime, coarse.of_node.data(), space_.size))
      global.push_back(static_cast<Real>(node < 0 ? node : numbers.global(node)));
    sent = Buffer<Scalar>(runtime, global, "numbers of coarse nodes");
    received = Buffer<Scalar>(runtime, std::ssize(ghosts_), "numbers of coarse nodes");
  });
  halo_->begin(sent.data());
  halo_->end(received.data());
  space_.communicator.check_collectively([&] {
    std::vector<std::int32_t> local;
    for (const Scalar number : received.to_host()) {
      const Real node = real_part(number);
      local.push_back(node < 0 ? static_cast<std::int32_t>(node) : numbers.local(static_cast<Size>(node)));
    }
    if (!local.empty())
      runtime.upload(coarse.of_node.data() + space_.size, local.data(), local.size() * sizeof(local[0]));
  });
}

}  // namespace mxp::multigrid
