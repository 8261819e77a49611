#include "solvers/operators/rounded_matrix.hpp"

#include <algorithm>
#include <cmath>

namespace mxp {

void RoundedMatrix::refresh(const DistributedCsr& csr, const Scalar* diagonal) {
  switch (rounding_.fold) {
    case Rounding::Fold::nothing: {
      scaling_ = {.unit = unit_for(csr)};
      const Buffer<Scalar> units = space_.make_vector("row scale");
      space_.kernels().map(space_.size, scaling_.unit, Function::one, nullptr, units.data());
      matrix_.refresh(csr, units.data());
      break;
    }
    case Rounding::Fold::left:
      scaling_ = {.rows = diagonal};
      matrix_.refresh(csr, diagonal);
      break;
    case Rounding::Fold::right:
      scaling_ = {.columns = diagonal};
      matrix_.refresh(csr, nullptr, diagonal);
      break;
    case Rounding::Fold::both_sides: {
      if (scale_.empty()) scale_ = space_.make_vector("symmetric scale");
      space_.kernels().map(space_.size, 1, Function::root_of_magnitude, diagonal, scale_.data());
      const Survey found = space_.kernels().survey(space_.size, 1, nullptr, scale_.data());
      scaling_ = {.rows = scale_.data(),
                  .columns = scale_.data(),
                  .is_symmetric_diagonal = true,
                  .least = -space_.communicator.maximum_of(-found.least),
                  .greatest = space_.communicator.maximum_of(found.greatest)};
      matrix_.refresh(csr, scale_.data(), scale_.data());
      break;
    }
  }
}

double RoundedMatrix::unit_for(const DistributedCsr& csr) const {
  double largest = 0;
  for (const CsrBlock& block : {csr.local, csr.remote}) {
    const Survey found = space_.kernels().survey(block.pattern.entries, 1, nullptr, block.values);
    largest = std::max({largest, -found.least, found.greatest});
  }
  largest = space_.communicator.maximum_of(largest);
  return std::isnormal(largest) ? std::ldexp(1.0, -std::ilogb(largest)) : 1;
}

}  // namespace mxp
