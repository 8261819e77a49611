#include "bridge/setters.hpp"

#include <string_view>

#include "bridge/errors.hpp"
#include "bridge/marks.hpp"

namespace mxp::bridge {
namespace {

constexpr const char* backend_mark = "petscmxp_backend_options";
constexpr const char* format_mark = "petscmxp_format";

template <class Choices>
auto value_named(const char* name, const Choices& choices) {
  std::string names;
  for (const auto& [choice, value] : choices) {
    if (name && std::string_view(name) == choice) return value;
    names += text(names.empty() ? "" : ", ", choice);
  }
  throw Error(Error::Kind::invalid, '"', name ? name : "", "\" is not one of ", names);
}

BackendOptions* backend_of(PetscObject owner) { return static_cast<BackendOptions*>(find_mark(owner, backend_mark)); }

}  // namespace

void offer_to_setters(PetscObject owner, BackendOptions* backend, std::optional<Format>* format) {
  set_mark(owner, backend_mark, backend);
  set_mark(owner, format_mark, format);
}

void set_format(PetscObject owner, const char* name) {
  std::vector<std::pair<const char*, std::optional<Format>>> formats{{"auto", std::nullopt}};
  for (const Format format : all_formats) formats.emplace_back(name_of(format), format);
  const std::optional<Format> format = value_named(name, formats);
  if (void* target = find_mark(owner, format_mark)) *static_cast<std::optional<Format>*>(target) = format;
}

void set_backend(PetscObject owner, const char* name) {
  const BackendChoice choice = value_named(name, backend_names);
  if (BackendOptions* options = backend_of(owner)) options->choice = choice;
}

void set_kernels(PetscObject owner, const char* name) {
  const Kernels kernels = value_named(name, kernel_names);
  if (BackendOptions* options = backend_of(owner)) options->settings.kernels = kernels;
}

}  // namespace mxp::bridge
