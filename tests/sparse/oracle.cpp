#include "sparse/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace mxp::test {
namespace {

/// Rows share scales only within this many.
constexpr int window = 1024;

/// The error of a stored value that is not relative to the value: it lies among the format's subnormal numbers.
double underflow_error(Format storage, double largest_in_window) {
  const Encoding encoding = encoding_of(storage);
  if (encoding.bits >= 32) return encoding.smallest_subnormal();
  // A scale puts the largest value above half of the format's range, or of FP16's where that is less.
  return largest_in_window * (encoding.smallest_subnormal() / std::min(encoding.largest(), 65504.0));
}

double largest_in_window(const Sample& a, int row) {
  double largest = 0;
  for (int k = a.offsets[row]; k < a.offsets[std::min(row + window, a.rows())]; ++k) {
    largest = std::max(largest, largest_part(a.values[k]));
  }
  return largest;
}

}  // namespace

WorkVector::WorkVector(Runtime& runtime, Format format, const std::vector<Scalar>& entries)
    : element_(format == Format::fp32 ? sizeof(Scalar32) : sizeof(Scalar)),
      bytes_(runtime, (std::ssize(entries) + 1) * element_, "test vector") {
  const std::vector<Scalar32> narrow(entries.begin(), entries.end());
  bytes_.zero();
  runtime.upload(data(), element_ == sizeof(Scalar32) ? static_cast<const void*>(narrow.data()) : entries.data(),
                 entries.size() * element_);
}

std::vector<Scalar> WorkVector::to_host() const {
  const std::vector<char> bytes = bytes_.to_host();
  std::vector<Scalar> entries(bytes.size() / element_ - 1);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Scalar32 narrow = 0;
    std::memcpy(element_ == sizeof(Scalar32) ? static_cast<void*>(&narrow) : &entries[i], &bytes[(i + 1) * element_],
                element_);
    if (element_ == sizeof(Scalar32)) entries[i] = narrow;
  }
  return entries;
}

Converted::Converted(Backend& backend, const Sample& sample, Formats formats)
    : runtime_(backend.runtime),
      formats_(formats),
      offsets_(runtime_, std::span(sample.offsets), "offsets"),
      columns_(runtime_, std::span(sample.columns), "columns"),
      pattern_{sample.rows(), sample.width, columns_.size(), offsets_.data(), columns_.data()},
      matrix_(backend.sparse->plan(pattern_)->make_matrix(formats.storage, formats.work)) {
  refresh(sample.values);
}

void Converted::refresh(const std::vector<Scalar>& values, const std::vector<Scalar>& row_scale,
                        const std::vector<Scalar>& column_scale) {
  const Buffer<Scalar> entries(runtime_, std::span(values), "values"), rows(runtime_, std::span(row_scale), "scales"),
      columns(runtime_, std::span(column_scale), "scales");
  matrix_->refresh(pattern_, {entries.data(), rows.data(), columns.data()});
}

std::vector<Scalar> Converted::times(const std::vector<Scalar>& x) const {
  const WorkVector in = vector(x), out = vector(std::vector<Scalar>(pattern_.rows, NAN));
  matrix_->multiply({.x = in.data(), .y = out.data()});
  return out.to_host();
}

::testing::AssertionResult is_product(const std::vector<Scalar>& y, const Sample& a, const std::vector<Scalar>& x,
                                      Formats formats, const std::vector<Scalar>& addend, double sign) {
  if (std::ssize(y) != a.rows()) return ::testing::AssertionFailure() << a.name << ": y has " << y.size() << " rows";
  const double rounding = formats.storage == Format::fp64 ? 0 : unit_roundoff(formats.storage);
  double underflow = 0;
  for (int row = 0; row < a.rows(); ++row) {
    if (row % window == 0)
      underflow = std::sqrt(scalar_parts) * underflow_error(formats.storage, largest_in_window(a, row));
    const Scalar start = addend.empty() ? 0 : addend[row];
    LongScalar sum = start;
    long double stored_error = 0, size = abs(start);
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const Scalar entry = x[a.columns[k]];
      sum += sign * a.values[k] * static_cast<LongScalar>(entry);
      stored_error += std::max(rounding * abs(a.values[k]), underflow) * static_cast<long double>(abs(entry));
      size += abs(a.values[k]) * static_cast<long double>(abs(entry));
    }
    const int operations = a.offsets[row + 1] - a.offsets[row] + 2;
    const long double bound = stored_error + scalar_parts * operations *
                                                 (unit_roundoff(formats.work) * (size + stored_error) +
                                                  encoding_of(formats.work).smallest_subnormal());
    if (!(abs(static_cast<Scalar>(y[row] - sum)) <= bound)) {
      return ::testing::AssertionFailure()
             << a.name << " in " << name_of(formats.storage) << " and " << name_of(formats.work) << ": row " << row
             << " of length " << operations - 2 << " is " << y[row] << ", not " << static_cast<Scalar>(sum)
             << " within " << static_cast<double>(bound);
    }
  }
  return ::testing::AssertionSuccess();
}

void expect_terms_dot_and_magnitudes(const Converted& matrix, const Sample& a, Runtime& runtime) {
  const int width = a.width;
  const std::vector<Scalar> x = random_vector(width, 1), b = random_vector(width, 2), product = matrix.times(x);
  const WorkVector in = matrix.vector(x), y = matrix.vector(b), addend = matrix.vector(b);
  const Buffer<Scalar> dot(runtime, 1, "dot");
  matrix->multiply({in.data(), y.data(), addend.data(), true, in.data(), dot.data(), nullptr, 3, {{{2, y.data()}}}});

  const std::vector<Scalar> found = y.to_host();
  Scalar expected_dot = 0;
  for (int i = 0; i < width; ++i) {
    ASSERT_LE(abs(found[i] - 3.0 * (b[i] - product[i])), 1e-11) << i;
    expected_dot += conjugate(x[i]) * product[i];
  }
  EXPECT_LE(abs(dot.to_host()[0] - expected_dot), 1e-9);

  matrix->multiply_magnitudes(static_cast<Scalar*>(in.data()), nullptr, static_cast<Scalar*>(y.data()));
  const std::vector<Scalar> magnitudes = y.to_host();
  for (int i = 0; i < width; ++i) {
    double sum = 0;
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum += abs(a.values[k]) * abs(x[a.columns[k]]);
    ASSERT_LE(abs(magnitudes[i] - sum), 1e-13 * sum) << i;
  }
}

}  // namespace mxp::test
