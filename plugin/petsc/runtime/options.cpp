#include "petsc/runtime/options.hpp"

#include "petsc/runtime/errors.hpp"

namespace mxp::petsc {
namespace {

constexpr const char* manual_page = "petsc-mxp";

template <class Number>
void require_range(const char* name, Number value, Number least, Number most) {
  if (value >= least && value <= most) return;
  throw Error(Error::Kind::invalid, name, " must lie between ", least, " and ", most, ", and is ", value);
}

}  // namespace

OptionSection::OptionSection(OptionItems items, const char* heading) : PetscOptionsObject(items) {
  call([&]() -> PetscErrorCode {
    PetscOptionsHeadBegin(PetscOptionsObject, heading);
    return PETSC_SUCCESS;
  }());
}

void OptionSection::read(const char* name, const char* help, int& value, int least, int most) {
  PetscInt given = value;
  if (also_bare_) call(PetscOptionsGetInt(PetscOptionsObject->options, nullptr, name, &given, nullptr));
  call(PetscOptionsInt(name, help, manual_page, given, &given, nullptr));
  require_range<PetscInt>(name, given, least, most);
  value = static_cast<int>(given);
}

void OptionSection::read(const char* name, const char* help, double& value, double least, double most) {
  PetscReal given = value;
  call(PetscOptionsReal(name, help, manual_page, given, &given, nullptr));
  require_range(name, given, least, most);
  value = given;
}

void OptionSection::read(const char* name, const char* help, bool& value) {
  PetscBool given = value ? PETSC_TRUE : PETSC_FALSE;
  if (also_bare_) call(PetscOptionsGetBool(PetscOptionsObject->options, nullptr, name, &given, nullptr));
  call(PetscOptionsBool(name, help, manual_page, given, &given, nullptr));
  value = given;
}

void OptionSection::read(const char* name, const char* help, std::string& value) {
  char given[256] = "";
  PetscBool is_given = PETSC_FALSE;
  call(PetscOptionsString(name, help, manual_page, value.c_str(), given, sizeof given, &is_given));
  if (is_given) value = given;
}

void OptionSection::read(const char* name, const char* help, std::optional<Format>& value) {
  std::vector<const char*> names{"auto"};
  for (std::size_t i = 0; i < format_count; ++i) names.push_back(name_of(static_cast<Format>(i)));
  const std::size_t chosen = choose(name, help, names, value ? static_cast<std::size_t>(*value) + 1 : 0);
  value = chosen == 0 ? std::nullopt : std::optional(static_cast<Format>(chosen - 1));
}

std::size_t OptionSection::choose(const char* name, const char* help, std::span<const char* const> names,
                                  std::size_t current) {
  const auto count = static_cast<PetscInt>(names.size());
  auto chosen = static_cast<PetscInt>(current);
  if (also_bare_) {
    call(PetscOptionsGetEList(PetscOptionsObject->options, nullptr, name, names.data(), count, &chosen, nullptr));
  }
  call(PetscOptionsEList(name, help, manual_page, names.data(), count, names[chosen], &chosen, nullptr));
  return chosen;
}

}  // namespace mxp::petsc
