#include "files/petsc_binary.hpp"

#include <bit>
#include <cmath>

#include "files/assembly.hpp"

namespace mxp::files {
namespace {

// Each object starts with its class's number. PETSc's own lie close together.
constexpr std::uint64_t vector_class = 1211214, matrix_class = 1211216;
bool is_class(std::uint64_t number) { return number >= 1211200 && number < 1211300; }

/// The big-endian number ahead; zero if the file ends first.
std::uint64_t peek_number(Input& input, std::size_t bytes) {
  const std::string_view ahead = input.peek(bytes);
  if (ahead.size() < bytes) return 0;
  std::uint64_t number = 0;
  for (const char byte : ahead.substr(0, bytes)) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

class Reader {
 public:
  explicit Reader(Input& input) : input_(input), index_bytes_(is_class(peek_number(input, 4)) ? 4 : 8) {}

  bool is_at(std::uint64_t object_class) { return peek_number(input_, index_bytes_) == object_class; }

  Matrix matrix() {
    if (!is_at(matrix_class))
      input_.fail("this PETSc file starts with ", is_at(vector_class) ? "a vector" : "no matrix");
    input_.skip(index_bytes_);
    DeclaredSize size{.rows = integer("the number of rows", 1, largest_count),
                      .columns = integer("the number of columns", 1, largest_count),
                      .entries = integer("the number of entries", -1, std::numeric_limits<std::int64_t>::max())};
    size.is_dense = size.entries == -1;
    if (size.is_dense) size.entries = size.rows * size.columns;
    size.least_entry_bytes = sizeof(double) + (size.is_dense ? 0 : index_bytes_);
    check_size(input_, size);

    Matrix matrix{.size = static_cast<std::int32_t>(size.rows)};
    if (size.is_dense) {
      matrix.dense = dense_entries(size.rows);
    } else {
      matrix.sparse = assemble(input_, matrix.size, sparse_entries(matrix.size, size.entries));
    }
    end_object();
    return matrix;
  }

  std::vector<Scalar> vector(std::int32_t size) {
    if (!is_at(vector_class)) input_.fail("this PETSc file does not start with a vector");
    input_.skip(index_bytes_);
    const std::int64_t found = integer("the vector's size", 0, largest_count);
    if (found != size) input_.fail("the vector has ", found, " entries, and the matrix ", size, " rows");
    std::vector<Scalar> entries(size);
    read_scalars(size, [&](std::int64_t k, Scalar value) { entries[k] = value; });
    end_object();
    return entries;
  }

  Table table(std::int32_t most_rows) {
    Table table;
    if (is_at(matrix_class)) return dense_table(most_rows);
    if (!is_at(vector_class)) input_.fail("this PETSc file starts with neither a vector nor a matrix");
    while (is_at(vector_class)) {
      input_.skip(index_bytes_);
      const std::int64_t rows = integer("the vector's size", 1, largest_count);
      if (table.columns > 0 && rows != table.rows)
        input_.fail("the vectors have ", table.rows, " and ", rows, " entries");
      check_table_size(input_, rows, ++table.columns, most_rows);
      table.rows = static_cast<std::int32_t>(rows);
      read_scalars(rows, [&](std::int64_t, Scalar value) { table.values.push_back(value); });
      end_object();
    }
    return table;
  }

 private:
  Table dense_table(std::int32_t most_rows) {
    input_.skip(index_bytes_);
    const std::int64_t rows = integer("the number of rows", 1, largest_count);
    const std::int64_t columns = integer("the number of columns", 1, largest_count);
    if (integer("the number of entries", -1, std::numeric_limits<std::int64_t>::max()) != -1)
      input_.fail("the matrix is stored as a sparse one; write its columns as vectors, or use PETSC_VIEWER_NATIVE");
    check_table_size(input_, rows, columns, most_rows);
    std::vector<Scalar> by_rows(rows * columns);
    read_scalars(rows * columns, [&](std::int64_t k, Scalar value) { by_rows[k] = value; });
    end_object();
    return {static_cast<std::int32_t>(rows), static_cast<int>(columns), from_rows(by_rows, columns)};
  }

  std::uint64_t take(std::size_t bytes) {
    if (input_.peek(bytes).size() < bytes) input_.fail("the file is truncated, or its numbers are not doubles");
    const std::uint64_t bits = peek_number(input_, bytes);
    input_.skip(bytes);
    return bits;
  }

  std::int64_t integer(const char* name, std::int64_t least, std::int64_t most) {
    const std::uint64_t bits = take(index_bytes_);
    const std::int64_t value = index_bytes_ == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
    if (value < least || value > most) input_.fail(name, ' ', value, " is outside the range ", least, " to ", most);
    return value;
  }

  double real() {
    const auto value = std::bit_cast<double>(take(sizeof(double)));
    if (!std::isfinite(value)) input_.fail("the value ", value, " is not finite");
    return value;
  }

  bool is_between_objects() { return input_.peek(1).empty() || is_class(peek_number(input_, index_bytes_)); }

  /// Calls put(k, value) for each of an object's scalars. The format does not name their type, but a real object ends
  /// halfway through a complex one.
  template <class Put>
  void read_scalars(std::int64_t count, const Put& put) {
    std::int64_t parts = 0;
    const auto part = [&] {
      if (parts++ == count && is_between_objects()) {
        input_.fail(
            "the values end halfway; a real PETSc writes such files, and this petsc-mxp was built for complex scalars");
      }
      return real();
    };
    for (std::int64_t k = 0; k < count; ++k) {
      const double first = part();
      put(k, from_parts<Scalar>(first, has_complex_scalars ? part() : 0));
    }
  }

  /// The file has them row by row.
  std::vector<Scalar> dense_entries(std::int64_t n) {
    std::vector<Scalar> entries(n * n);
    read_scalars(n * n, [&](std::int64_t k, Scalar value) { entries[k / n + n * (k % n)] = value; });
    return entries;
  }

  /// The file has the rows' lengths, then all columns, then all values.
  std::vector<Entry> sparse_entries(std::int32_t size, std::int64_t count) {
    std::vector<std::int32_t> lengths(size);
    std::int64_t left = count;
    for (std::int32_t& length : lengths) left -= length = static_cast<std::int32_t>(integer("a row's length", 0, left));
    if (left > 0) input_.fail("the rows hold ", count - left, " entries, and the header declares ", count);
    std::vector<Entry> entries;
    entries.reserve(count);
    for (std::int32_t row = 0; row < size; ++row) {
      for (std::int32_t k = 0; k < lengths[row]; ++k) {
        entries.push_back({row, static_cast<std::int32_t>(integer("the column", 0, size - 1)), 0});
      }
    }
    read_scalars(count, [&](std::int64_t k, Scalar value) { entries[k].value = value; });
    return entries;
  }

  /// Wider scalars leave bytes over.
  void end_object() {
    if (is_between_objects()) return;
    input_.fail("more values follow than the header declares",
                has_complex_scalars
                    ? ""
                    : "; a complex PETSc writes such files, and this petsc-mxp was built for real scalars");
  }

  Input& input_;
  int index_bytes_;
};

}  // namespace

bool is_petsc_binary(Input& input) { return is_class(peek_number(input, 4)) || is_class(peek_number(input, 8)); }

Matrix read_petsc_matrix(Input& input) {
  Reader reader(input);
  Matrix matrix = reader.matrix();
  if (reader.is_at(vector_class)) matrix.right_hand_side = reader.vector(matrix.size);
  return matrix;
}

std::vector<Scalar> read_petsc_vector(Input& input, std::int32_t size) { return Reader(input).vector(size); }

Table read_petsc_table(Input& input, std::int32_t most_rows) { return Reader(input).table(most_rows); }

}  // namespace mxp::files
