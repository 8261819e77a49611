#include "solve/request.hpp"

#include <unistd.h>

#include <charconv>
#include <filesystem>

#include "files/files.hpp"

namespace mxp::tool {
namespace {

namespace fs = std::filesystem;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... cause) {
  throw Error(Error::Kind::invalid, cause...);
}

/// Empty if the option is absent.
std::string value_of(const char* name) {
  const std::optional<std::string> value = find_option(name);
  if (value && value->empty()) refuse(name, " needs a value that does not start with a dash; see -help");
  return value.value_or("");
}

/// Removes the option, so that it does not reach every solver.
std::string take(const char* name) {
  std::string value = value_of(name);
  call(PetscOptionsClearValue(nullptr, name));
  return value;
}

bool flag(const char* name, bool otherwise) {
  PetscBool value = otherwise ? PETSC_TRUE : PETSC_FALSE;
  call(PetscOptionsGetBool(nullptr, nullptr, name, &value, nullptr));
  return value;
}

std::int64_t whole_number(const char* what, const std::string& digits, std::int64_t least) {
  std::int64_t value = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (status != std::errc() || *end || value < least || value > std::numeric_limits<int>::max()) {
    refuse(what, " must be a whole number from ", least, " to 2^31 - 1, not '", digits, "'");
  }
  return value;
}

std::int64_t number_of(const char* name, std::int64_t least, std::int64_t otherwise) {
  const std::string digits = value_of(name);
  return digits.empty() ? otherwise : whole_number(name, digits, least);
}

std::vector<std::string> split(const std::string& list, char separator) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream >> std::ws, item, separator);) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

std::vector<Source> read_sources() {
  Source common{.size = number_of("-size", 1, 0),
                .seed = number_of("-seed", 0, 0),
                .right_hand_side = value_of("-rhs"),
                .matrix_type = take("-mat_type"),
                .block_size = static_cast<int>(number_of("-block_size", 1, 0)),
                .coordinates = value_of("-coordinates"),
                .near_null_space = value_of("-near_null_space")};
  if (!common.coordinates.empty() && !common.near_null_space.empty())
    refuse("-coordinates and -near_null_space both give the near null space; name one");
  call(PetscOptionsGetReal(nullptr, nullptr, "-cond", &common.condition, nullptr));

  std::vector<Source> sources;
  for (const std::string& item : split(value_of("-problem"), ',')) {
    Source& source = sources.emplace_back(common);
    const std::size_t colon = item.find(':');
    source.problem = item.substr(0, colon);
    if (colon != std::string::npos) source.size = whole_number("a problem's size", item.substr(colon + 1), 1);
  }
  const std::string list = value_of("-f");
  for (const std::string& item : fs::exists(list) ? std::vector{list} : split(list, ',')) {
    const std::vector<std::string> paths = fs::is_directory(item) ? files::matrices_in(item) : std::vector{item};
    if (paths.empty()) refuse(item, ": the folder has no file named .mtx, .mm or .petsc, with or without .gz");
    for (const std::string& path : paths) sources.emplace_back(common).file = path;
  }
  if (sources.empty()) refuse("name a matrix with -f FILE or -problem NAME; see -help");
  return sources;
}

std::vector<Solver> read_solvers() {
  Solver single{take("-ksp_type"), take("-pc_type")};
  if (const std::string package = take("-pc_factor_mat_solver_type"); !package.empty()) {
    single.more["-pc_factor_mat_solver_type"] = package;
  }
  std::vector<Solver> solvers;
  for (const std::string& words : split(value_of("-solvers"), ';')) solvers.push_back(Solver::parse(words));
  if (single != Solver{}) solvers.push_back(single);
  return solvers;
}

/// Refuses an output file before the solves, whose results would otherwise be lost.
void check_output(const std::string& path, const std::vector<Source>& sources) {
  if (path.empty() || rank() != 0) return;
  const fs::path place = fs::exists(path) ? fs::path(path) : fs::absolute(path).parent_path() / "";
  if (fs::is_directory(path) || access(place.c_str(), W_OK) != 0) refuse(path, ": cannot be written");
  for (const Source& source : sources) {
    for (const std::string& input : {source.file, source.right_hand_side, source.coordinates, source.near_null_space}) {
      std::error_code is_missing;
      if (fs::equivalent(path, input, is_missing)) refuse(path, ": an input is not overwritten");
    }
  }
}

}  // namespace

Request read_request() {
  Request request{.sources = read_sources(),
                  .solvers = read_solvers(),
                  .compare = flag("-compare", false),
                  .repeats = static_cast<PetscInt>(number_of("-repeat", 1, 1)),
                  .solution_file = value_of("-solution"),
                  .json_file = value_of("-json"),
                  .plot_file = value_of("-plot")};
  request.warm_up = flag("-warm_up", true);
  for (const char* name : {"-rhs", "-coordinates", "-near_null_space", "-solution", "-plot"}) {
    if (request.sources.size() > 1 && find_option(name)) refuse(name, " needs a single matrix");
  }
  petsc::collectively(PETSC_COMM_WORLD, [&] {
    for (const std::string& path : {request.solution_file, request.json_file, request.plot_file}) {
      check_output(path, request.sources);
    }
  });
  return request;
}

}  // namespace mxp::tool
