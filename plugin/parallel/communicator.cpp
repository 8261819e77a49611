#include "parallel/communicator.hpp"

namespace mxp {

double Communicator::sum_of(double value) {
  sum({&value, 1});
  return value;
}

double Communicator::maximum_of(double value) {
  maximum({&value, 1});
  return value;
}

}  // namespace mxp
