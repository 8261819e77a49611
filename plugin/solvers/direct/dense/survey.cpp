#include "solvers/direct/dense/survey.hpp"

#include <algorithm>
#include <cmath>

#include "api/buffer.hpp"
#include "api/dense.hpp"

namespace mxp::dense {

MatrixSurvey survey_matrix(RowLayout& layout, MatrixView<const Scalar> a, Mirror mirror, const EarlyCopy& copy) {
  const bool tests_symmetry = mirror != Mirror::nothing, conjugates = mirror == Mirror::conjugate_transpose;
  Backend& backend = layout.backend();
  const Size n = layout.order();
  const bool finds_squares = backend.device.features.fp16_products;  // no other choice depends on them
  constexpr Size arrays = 5;
  Buffer<Real> found(backend.runtime, arrays * a.rows, "survey of a dense matrix");
  found.zero();
  const auto array = [&](Size k, bool is_wanted = true) { return is_wanted ? found.data() + k * a.rows : nullptr; };
  if (a.rows > 0)
    backend.dense->survey_rows(
        a, layout.first(),
        {array(0), array(1), array(2), array(3, tests_symmetry), conjugates, array(4, finds_squares), copy});
  std::vector<double> rows(arrays * n);
  const std::vector<Real> own = found.to_host();
  for (Size k = 0; k < arrays; ++k)
    std::copy_n(own.begin() + k * a.rows, a.rows, rows.begin() + k * n + layout.first());
  layout.communicator().sum(rows);

  MatrixSurvey survey{{.order = n}, std::vector<std::int32_t>(n), std::vector<std::int32_t>(n), copy.w.data != nullptr};
  Evidence& evidence = survey.evidence;
  std::uint64_t asymmetry = 0;
  for (Size i = 0; i < n; ++i) {
    const double diagonal = std::abs(rows[i]), largest = rows[n + i], sum = rows[2 * n + i];
    evidence.is_finite &= is_finite(diagonal + sum);
    evidence.has_zero_row |= diagonal + sum == 0;
    evidence.has_positive_diagonal &= rows[i] > 0;
    evidence.row_sums = {std::min(evidence.row_sums.least, diagonal + sum),
                         std::max(evidence.row_sums.greatest, diagonal + sum)};
    evidence.off_diagonal_sum += sum;
    if (tests_symmetry) asymmetry += static_cast<std::uint64_t>(rows[3 * n + i]);
    evidence.coupling = std::max(evidence.coupling, sum / diagonal);
    const double squares = rows[4 * n + i];
    const double interaction = largest > 1e-140 && std::isnormal(squares)
                                   ? std::sqrt(squares) / diagonal
                                   : std::sqrt(sum / diagonal * (largest / diagonal));
    evidence.interaction = std::max(evidence.interaction, interaction);
    survey.row_exponents[i] = equilibrating_exponent(std::max(diagonal, largest), false);
    survey.symmetric_exponents[i] = equilibrating_exponent(diagonal, true);
    survey.has_early_copy &= copy.symmetric || largest <= diagonal;
  }
  const bool equals_mirror = tests_symmetry && asymmetry % RowSurvey::modulus == 0;
  evidence.is_hermitian = equals_mirror && (conjugates || !has_complex_scalars);
  evidence.is_symmetric = equals_mirror && (!conjugates || !has_complex_scalars);
  return survey;
}

bool may_have_largest_diagonal(Runtime& runtime, MatrixView<const Scalar> a) {
  std::vector<Scalar> top(std::min<Size>(a.rows, 256));
  runtime.download(top.data(), a.data, top.size() * sizeof(Scalar));
  return std::ranges::all_of(top, [&](Scalar entry) { return abs(entry) <= abs(top[0]); });
}

}  // namespace mxp::dense
