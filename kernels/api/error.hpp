// Misuse and resource failure throw an Error. Numerical outcomes are returned values.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace mxp {

/// Joins anything that can be streamed into one string.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

class Error : public std::runtime_error {
 public:
  enum class Kind {
    invalid,        ///< the request makes no sense
    unsupported,    ///< a path that was forced cannot run here, or a stated limit is passed
    out_of_memory,  ///< the message states the need
    library,        ///< CUDA, cuBLAS or the dynamic loader failed
  };

  template <class... Parts>
  explicit Error(Kind kind, const Parts&... parts) : std::runtime_error(text(parts...)), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace mxp
