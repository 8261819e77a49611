// Typed options that honour the object's prefix and appear in -help.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/format.hpp"
#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

template <class Value>
using Choices = std::initializer_list<std::pair<const char*, Value>>;

/// One section of a type's options. Each call leaves the value alone unless the option is given.
class OptionSection {
 public:
  OptionSection(OptionItems items, const char* heading);

  void read(const char* name, const char* help, int& value, int least, int most);
  void read(const char* name, const char* help, double& value, double least, double most);
  void read(const char* name, const char* help, bool& value);
  void read(const char* name, const char* help, std::string& value);
  /// `auto` is the empty value.
  void read(const char* name, const char* help, std::optional<Format>& value);

  template <class Value>
  void read(const char* name, const char* help, Value& value, Choices<Value> choices) {
    std::vector<const char*> names;
    std::size_t current = 0;
    for (const auto& [choice_name, choice] : choices) {
      if (choice == value) current = names.size();
      names.push_back(choice_name);
    }
    value = choices.begin()[choose(name, help, names, current)].second;
  }

  /// Makes the calls that follow look for the bare option too, which the prefixed one then overrides.
  void also_without_prefix() { also_bare_ = true; }

 private:
  std::size_t choose(const char* name, const char* help, std::span<const char* const> names, std::size_t current);

  OptionItems PetscOptionsObject;  // the name that PETSc's macros expect
  bool also_bare_ = false;
};

}  // namespace mxp::petsc
