#pragma once
#include <cstdlib>
inline double knob(const char* name, double value) {
  const char* s = std::getenv(name);
  return s ? std::atof(s) : value;
}
struct Knob {
  const char* n;
  double v;
  operator double() const { return knob(n, v); }
};
