#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <cstring>

#include "x86/incomplete/kernels.hpp"

#define MXP_AVX2 __attribute__((target("avx2,fma,f16c")))
#define MXP_AVX2_INLINE MXP_AVX2 MXP_INLINE

namespace mxp::x86 {
namespace {

using namespace triangular;

template <class Work>
struct Register;

template <>
struct Register<float> {
  using Type = __m256;
  static constexpr int width = 8;

  static MXP_AVX2_INLINE Type load(const float* a) { return _mm256_loadu_ps(a); }
  static MXP_AVX2_INLINE Type load(const Fp16* a) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)a)); }
  static MXP_AVX2_INLINE Type fill(float x) { return _mm256_set1_ps(x); }
  static MXP_AVX2_INLINE Type multiply_add(Type a, Type x, Type sum) { return _mm256_fmadd_ps(a, x, sum); }
  /// By broadcasts and blends, since the gather instructions are slow on many CPUs, and inserts all need one port.
  template <class Entry>
  static MXP_AVX2_INLINE Type gather(const Entry& entry, int first) {
    const auto pair = [&](int i) MXP_AVX2 {
      return _mm256_blend_ps(fill(entry(first + i)), fill(entry(first + i + 1)), 0xaa);
    };
    return _mm256_blend_ps(_mm256_blend_ps(pair(0), pair(2), 0xcc), _mm256_blend_ps(pair(4), pair(6), 0xcc), 0xf0);
  }
};

template <>
struct Register<double> {
  using Type = __m256d;
  static constexpr int width = 4;

  static MXP_AVX2_INLINE Type load(const double* a) { return _mm256_loadu_pd(a); }
  static MXP_AVX2_INLINE Type load(const float* a) { return _mm256_cvtps_pd(_mm_loadu_ps(a)); }
  static MXP_AVX2_INLINE Type load(const Fp16* a) { return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(a))); }
  static MXP_AVX2_INLINE Type fill(double x) { return _mm256_set1_pd(x); }
  static MXP_AVX2_INLINE Type multiply_add(Type a, Type x, Type sum) { return _mm256_fmadd_pd(a, x, sum); }
  template <class Entry>
  static MXP_AVX2_INLINE Type gather(const Entry& entry, int first) {
    const auto pair = [&](int i)
                          MXP_AVX2 { return _mm256_blend_pd(fill(entry(first + i)), fill(entry(first + i + 1)), 0xa); };
    return _mm256_blend_pd(pair(0), pair(2), 0xc);
  }
};

/// A slice is `lanes` nodes of `size` rows, and one of the two is 1. Its rows lie in the leading entries of registers.
template <class Stored, class Work, int size, int lanes>
class Substitution {
  using R = Register<Work>;
  static constexpr int width = size * lanes, registers = (width + R::width - 1) / R::width;

  struct Rows {
    typename R::Type parts[registers];

    MXP_AVX2_INLINE Work at(int i) const { return parts[i / R::width][i % R::width]; }
  };

 public:
  /// Solves in place, in x.
  template <class Io>
  MXP_AVX2 __attribute__((flatten)) static void run(const Solve& solve) {
    const Factors factors = solve.factors;
    const Io* r = static_cast<const Io*>(solve.r);
    Io* z = static_cast<Io*>(solve.z);
    Work* x = static_cast<Work*>(solve.x);
    const auto factor = R::fill(static_cast<Work>(solve.factor));

    for (Size number = 0; number < factors.slices; ++number) {
      const Index* nodes = factors.inputs + number * lanes;
      const auto entry = [&](int i) {
        return i < width ? static_cast<Work>(r[Size{nodes[i / size]} * size + i % size]) : 0;
      };
      Rows rows = multiply<false>(factors.lower, number, x);
      for (int k = 0; k < registers; ++k) {
        const auto scales = R::load(factors.scales + number * width + k * R::width);
        rows.parts[k] = scales * R::gather(entry, k * R::width) - rows.parts[k];
      }
      std::memcpy(x + number * width, &rows, width * sizeof(Work));
    }

    for (Size number = factors.slices - 1; number >= 0; --number) {
      Rows rows =
          divide(static_cast<const Inverse<Stored>*>(factors.inverses) + number * size * width, x + number * width);
      const Rows known = multiply<true>(factors.upper, number, x);
      for (int k = 0; k < registers; ++k) rows.parts[k] -= known.parts[k];
      std::memcpy(x + number * width, &rows, width * sizeof(Work));
      for (int k = 0; k < registers; ++k)
        rows.parts[k] *= factor * R::load(factors.scales + number * width + k * R::width);
      const Index* nodes = factors.outputs + number * lanes;
      MXP_UNROLL
      for (int i = 0; i < width; ++i) z[Size{nodes[i / size]} * size + i % size] = static_cast<Io>(rows.at(i));
    }
  }

 private:
  static MXP_AVX2_INLINE Rows divide(const Inverse<Stored>* inverse, const Work* y) {
    Rows rows;
    for (int k = 0; k < registers; ++k) {
      rows.parts[k] = R::load(inverse + k * R::width) * (lanes > 1 ? R::load(y + k * R::width) : R::fill(y[0]));
      for (int c = 1; c < size; ++c) {
        rows.parts[k] = R::multiply_add(R::load(inverse + c * width + k * R::width), R::fill(y[c]), rows.parts[k]);
      }
    }
    return rows;
  }

  /// One slice of a triangle times x.
  template <bool descends>
  static MXP_AVX2_INLINE Rows multiply(const Triangle& triangle, Size number, const Work* x) {
    const Slice slice = triangle.slices[number];
    const Stored* values = static_cast<const Stored*>(triangle.values) + Size{slice.first_step} * size * width;
    const std::uint16_t* low = triangle.low + Size{slice.first_step} * lanes;
    x += Size{slice.origin} * size;
    if (slice.first_high_step < 0) {
      return add_steps<descends>(slice.steps, values, x, [&](Size i) -> Size { return low[i]; });
    }
    const std::uint16_t* high = triangle.high + Size{slice.first_high_step} * lanes;
    return add_steps<descends>(slice.steps, values, x, [&](Size i) { return low[i] + (Size{high[i]} << 16); });
  }

  template <bool descends, class Distance>
  static MXP_AVX2_INLINE Rows add_steps(Size steps, const Stored* values, const Work* x, const Distance& distance) {
    constexpr int chains = std::min(size, 4 / registers);  // of sums, which hide each other's latency
    constexpr int ahead = descends ? -4096 : 4096;         // bytes; one core does not otherwise keep memory busy
    Rows sums[chains];
    for (int i = 0; i < chains * registers; ++i) sums[i / registers].parts[i % registers] = R::fill(0);
    for (Size step = 0; step < steps; ++step, values += size * width) {
      for (std::size_t byte = 0; byte < size * width * sizeof(Stored); byte += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(values) + ahead + byte);
      }
      MXP_UNROLL
      for (int c = 0; c < size; ++c) {
        const auto entry = [&](int lane) { return x[distance(step * lanes + lane) * size + c]; };
        for (int k = 0; k < registers; ++k) {
          auto& sum = sums[c % chains].parts[k];
          sum = R::multiply_add(R::load(values + c * width + k * R::width),
                                lanes > 1 ? R::gather(entry, k * R::width) : R::fill(entry(0)), sum);
        }
      }
    }
    for (int i = registers; i < chains * registers; ++i)
      sums[0].parts[i % registers] += sums[i / registers].parts[i % registers];
    return sums[0];
  }
};

/// For complex numbers, whose slices are single nodes. One product has enough arithmetic for plain loops.
template <class Stored, class Work, int size>
class ComplexSubstitution {
 public:
  template <class Io>
  MXP_AVX2 __attribute__((flatten)) static void run(const Solve& solve) {
    const Factors factors = solve.factors;
    const Io* r = static_cast<const Io*>(solve.r);
    Io* z = static_cast<Io*>(solve.z);
    Work* x = static_cast<Work*>(solve.x);
    const auto factor = static_cast<RealOf<Work>>(solve.factor);
    for (Size number = 0, first = 0; number < factors.slices; ++number, first += size) {
      Work rows[size];
      for (int i = 0; i < size; ++i)
        rows[i] = factors.scales[first + i] * static_cast<Work>(r[Size{factors.inputs[number]} * size + i]);
      subtract_known(factors.lower, number, x, rows);
    }
    for (Size number = factors.slices - 1, first = number * size; number >= 0; --number, first -= size) {
      const auto* inverse = static_cast<const Inverse<Stored>*>(factors.inverses) + first * size;
      Work rows[size] = {};
      for (int k = 0; k < size * size; ++k) rows[k % size] += inverse[k] * x[first + k / size];
      subtract_known(factors.upper, number, x, rows);
      for (int i = 0; i < size; ++i)
        z[Size{factors.outputs[number]} * size + i] = static_cast<Io>(rows[i] * (factor * factors.scales[first + i]));
    }
  }

 private:
  /// Subtracts the node's part of a triangle times x from the rows, which then become its part of x.
  static MXP_AVX2_INLINE void subtract_known(const Triangle& triangle, Size number, Work* x, Work (&rows)[size]) {
    const Slice slice = triangle.slices[number];
    const Stored* values = static_cast<const Stored*>(triangle.values) + Size{slice.first_step} * size * size;
    for (Index step = 0; step < slice.steps; ++step) {
      const Work* known = x + Size{triangle.column(slice, step, 1, 0)} * size;
      for (int c = 0; c < size; ++c, values += size) {
        for (int i = 0; i < size; ++i) rows[i] -= widened(values[i]) * known[c];
      }
    }
    std::copy_n(rows, size, x + number * size);
  }

  static MXP_AVX2_INLINE Work widened(Stored entry) {
    if constexpr (std::is_same_v<Stored, Complex<Fp16>>) {
      return {_cvtsh_ss(entry.re.bits), _cvtsh_ss(entry.im.bits)};
    } else {
      return static_cast<Work>(entry);
    }
  }
};

/// A solution decays away from a local right-hand side, and subnormal numbers are many times slower.
class SubnormalsFlushed {
 public:
  explicit SubnormalsFlushed(bool flushes) {
    if (flushes) _mm_setcsr(control_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  }
  SubnormalsFlushed(const SubnormalsFlushed&) = delete;
  ~SubnormalsFlushed() { _mm_setcsr(control_); }

 private:
  unsigned control_ = _mm_getcsr();
};

template <class Stored, class Work, int size, int lanes>
void substitute(const Solve& solve) {
  using Kernel = std::conditional_t<has_complex_scalars, ComplexSubstitution<Stored, Work, size>,
                                    Substitution<Stored, Work, size, lanes>>;
  const SubnormalsFlushed flushed(is_fp32<Work>);
  if (solve.has_fp32_vectors) return Kernel::template run<Scalar32>(solve);
  Kernel::template run<Scalar>(solve);
}

}  // namespace

void solve_triangles(const Solve& solve) {
  with_precision(solve, [&]<class Stored, class Work>(Stored, Work) {
    if (solve.factors.lanes > 1) return substitute<Stored, Work, 1, 8>(solve);
    with_node_size<largest_factor_block>(solve.factors.node_size, [&](auto size) {
      substitute<Stored, Work, std::max<int>(decltype(size)::value, 1), 1>(solve);
    });
  });
}

}  // namespace mxp::x86
#endif
