#include <cfloat>
#include <limits>

#include "portable/scramble.hpp"
#include "portable/vector/kernels.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable {
namespace {

/// Calls `use` with the array's pointer, typed by its format.
template <class Void, class Use>
void with_type(Tagged<Void> array, const Use& use) {
  constexpr bool is_const = std::is_const_v<Void>;
  if (array.format == Format::fp32)
    return use(static_cast<std::conditional_t<is_const, const Scalar32, Scalar32>*>(array.data));
  use(static_cast<std::conditional_t<is_const, const Scalar, Scalar>*>(array.data));
}

template <class From, class To>
void combine_as(Stream stream, Size size, const Scalar* addend, double factor, const Scalar* scale, const From* x,
                To* y) {
  for_each_index(
      "combine", stream, size, KOKKOS_LAMBDA(Size i) {
        // In this order, a normalising factor meets an entry that it was made for.
        const Scalar term = factor * (scale ? scale[i] * x[i] : x[i]);
        y[i] = static_cast<To>(addend ? addend[i] + term : term);
      });
}

KOKKOS_INLINE_FUNCTION double noise_at(Size place) {
  return static_cast<std::int64_t>(scramble(scramble(place))) * 0x1p-63;
}

template <class To>
void map_as(Stream stream, Size size, double factor, Function f, const Scalar* x, To* y) {
  for_each_index(
      "map", stream, size, KOKKOS_LAMBDA(Size i) {
        Scalar value = 1;
        if (f == Function::reciprocal) value = 1 / x[i];
        if (f == Function::reciprocal_or_zero) value = x[i] == 0 ? 0 : 1 / x[i];
        if (f == Function::bounded_reciprocal) value = 1 / Kokkos::clamp(abs(x[i]), DBL_MIN, DBL_MAX);
        if (f == Function::magnitude) value = abs(x[i]);
        if (f == Function::exceeds_one) value = abs(x[i]) > 1;
        if (f == Function::noise) value = from_parts<Scalar>(noise_at(i + 1), noise_at(~i));
        if (f == Function::conjugate) value = conjugate(x[i]);
        if (f == Function::root_of_magnitude || f == Function::signed_root) value = Kokkos::sqrt(abs(x[i]));
        if (f == Function::signed_root) value *= sign_of(x[i]);
        y[i] = static_cast<To>(factor * value);
      });
}

template <class T>
void gather_as(Stream stream, Size count, const std::int32_t* indices, const T* x, T* y) {
  for_each_index(
      "gather", stream, count, KOKKOS_LAMBDA(Size i) { y[i] = x[indices[i]]; });
}

template <class Bits, class T>
struct Fingerprint {
  using value_type = std::uint64_t;
  const T* x;

  KOKKOS_FUNCTION void init(value_type& sum) const { sum = 0; }
  KOKKOS_FUNCTION void join(value_type& sum, const value_type& other) const { sum += other; }
  KOKKOS_FUNCTION void operator()(Size i, value_type& sum) const {
    const std::uint64_t bits = Kokkos::bit_cast<Bits>(x[i]);
    // The shift keeps two changes of sign from cancelling.
    sum += scramble(((bits ^ bits >> 32) + i) * (2 * i + 1));
  }
};

struct Surveyor {
  using value_type = Survey;
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  double factor;
  const Scalar* scale;
  const Scalar* x;

  KOKKOS_FUNCTION void init(Survey& found) const { found = {0, infinity, -infinity}; }
  KOKKOS_FUNCTION void join(Survey& found, const Survey& other) const {
    found.squares += other.squares;
    found.least = other.least < found.least ? other.least : found.least;
    found.greatest = other.greatest > found.greatest ? other.greatest : found.greatest;
    if (has_complex_scalars) found.is_real &= other.is_real;
  }
  KOKKOS_FUNCTION void operator()(Size i, Survey& found) const {
    const Scalar value = factor * (scale ? scale[i] * x[i] : x[i]);
    const double size = signed_abs(value);
    join(found, {squared_abs(value), size, size, imaginary_part(value) == 0});
  }
};

struct Dot {
  static constexpr int sums = 1;
  const void* x;
  const void* y;
  Scalar* result;
  bool conjugates;

  KOKKOS_FUNCTION bool prepare() const { return true; }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    sum.of[0] += dot(at.load(x), at.load(y), conjugates);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const { *result = total.of[0]; }
};

class PortableVectors final : public VectorKernels {
 public:
  PortableVectors(Runtime& runtime, bool has_avx2) : stream_(runtime.stream()), sweeper_(runtime, has_avx2) {}

  void combine(Size size, const Scalar* addend, double factor, const Scalar* scale, Input x, Output y) override {
    with_type(x, [&](auto* from) {
      with_type(y, [&](auto* to) { combine_as(stream_, size, addend, factor, scale, from, to); });
    });
  }
  void map(Size size, double factor, Function f, const Scalar* x, Output y) override {
    with_type(y, [&](auto* to) { map_as(stream_, size, factor, f, x, to); });
  }
  void gather(Size count, const std::int32_t* indices, Input x, void* y) override {
    with_type(Output(y, x.format),
              [&]<class T>(T* to) { gather_as(stream_, count, indices, static_cast<const T*>(x.data), to); });
  }
  Survey survey(Size size, double factor, const Scalar* scale, const Scalar* x) override {
    return reduce_indices("survey", stream_, size, Surveyor{factor, scale, x});
  }
  std::uint64_t fingerprint(Size size, const std::int32_t* x) override {
    return reduce_indices("fingerprint", stream_, size, Fingerprint<std::uint32_t, std::int32_t>{x});
  }
  std::uint64_t fingerprint(Size size, const Scalar* x) override {
    return reduce_indices("fingerprint", stream_, scalar_parts * size, Fingerprint<std::uint64_t, double>{parts_at(x)});
  }
  void dot(const Extent& extent, const void* x, const void* y, Scalar* result, bool conjugates) override {
    sweeper_.run("dot", extent, Dot{x, y, result, conjugates});
  }

 private:
  Stream stream_;
  Sweeper sweeper_;
};

}  // namespace

std::shared_ptr<VectorKernels> make_vector_kernels(Runtime& runtime, bool has_avx2) {
  return std::make_shared<PortableVectors>(runtime, has_avx2);
}

}  // namespace mxp::portable
