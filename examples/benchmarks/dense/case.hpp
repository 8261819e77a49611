// One problem of a benchmark, as the command line names it.
#pragma once

#include <chrono>
#include <sstream>
#include <string>

#include "problems/dense.hpp"

namespace mxp::benchmark {

/// From name:n or name:n:condition.
inline problems::DenseProblem problem_named(const std::string& words) {
  std::istringstream parts(words);
  std::string name, n, condition;
  std::getline(parts, name, ':');
  std::getline(parts, n, ':');
  std::getline(parts, condition);
  return {name, std::atol(n.c_str()), condition.empty() ? 1e4 : std::atof(condition.c_str())};
}

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace mxp::benchmark
