// What an object tells of the path that it took: sentences for a view, and the same as properties for a program.
#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "api/device.hpp"
#include "api/error.hpp"

namespace mxp {

class SparseMatrix;

/// petscmxp.h lists the keys of the properties, and their values.
struct Report {
  template <class... Parts>
  void say(const Parts&... parts) {
    lines.push_back(text(parts...));
  }

  /// Says why a faster path was left or not taken. -mxp_summary counts these lines, so they should hold no figures.
  template <class... Parts>
  void fall_back(const Parts&... parts) {
    fallbacks.push_back(lines.emplace_back(text(parts...)));
  }

  template <class Value>
  void set(const std::string& key, const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      properties[key] = std::to_string(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      properties[key] = text(value);
    } else {
      properties[key] = value;
    }
  }

  /// Takes a part's lines, and its properties with a prefix to their keys.
  void add(const Report& part, const std::string& prefix = "");
  /// Takes only the properties of a part that has one line, and returns that line for use in a longer one.
  std::string quote(const Report& part, const std::string& prefix = "");

  std::vector<std::string> lines;
  std::map<std::string, std::string> properties;
  std::vector<std::string> fallbacks = {};  ///< some of the lines
};

// Each of these has one line.

Report describe_matrix(const SparseMatrix& matrix);
/// What a device's data passes through on its way to another rank.
Report describe_transfer(const Device& device, bool is_gpu_aware);

}  // namespace mxp
