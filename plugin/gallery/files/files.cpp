#include "files/files.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "files/lines.hpp"
#include "files/matrix_market.hpp"
#include "files/petsc_binary.hpp"

namespace mxp::files {

namespace {

/// MatView() writes it to a second file, as an option for MatLoad().
std::int32_t block_size_beside(const std::string& path) {
  std::ifstream info(path + ".info");
  for (std::string word; info >> word;) {
    std::int32_t size = 0;
    if (word == "-matload_block_size" && info >> size && size > 0) return size;
  }
  return 1;
}

}  // namespace

Matrix read_matrix(const std::string& path) {
  Input input(path);
  if (!is_petsc_binary(input)) return read_market_matrix(input);
  Matrix matrix = read_petsc_matrix(input);
  matrix.block_size = block_size_beside(path);
  return matrix;
}

Table read_table(const std::string& path, std::int32_t most_rows) {
  Input input(path);
  return is_petsc_binary(input) ? read_petsc_table(input, most_rows) : read_market_table(input, most_rows);
}

std::vector<Scalar> read_vector(const std::string& path, std::int32_t size) {
  Input input(path);
  return is_petsc_binary(input) ? read_petsc_vector(input, size) : read_market_vector(input, size);
}

void write_vector(const std::string& path, std::span<const Scalar> entries) {
  std::string content = text("%%MatrixMarket matrix array ", has_complex_scalars ? "complex" : "real", " general\n",
                             entries.size(), " 1\n");
  const auto append = [&](double part, char separator) {
    char digits[32];
    content.append(digits, std::to_chars(digits, std::end(digits), part).ptr).push_back(separator);
  };
  for (const Scalar entry : entries) {
    append(real_part(entry), has_complex_scalars ? ' ' : '\n');
    if (has_complex_scalars) append(imaginary_part(entry), '\n');
  }
  write_text(path, content);
}

void write_text(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file) throw Error(Error::Kind::invalid, path, ": cannot be written: ", std::strerror(errno));
}

std::vector<std::string> matrices_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    const std::string extension = lower_case((path.extension() == ".gz" ? path.stem() : path).extension().string());
    const bool is_hidden = path.filename().string().starts_with('.');
    if (!is_hidden && (extension == ".mtx" || extension == ".mm" || extension == ".petsc")) paths.push_back(path);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace mxp::files
