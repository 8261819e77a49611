#include "solve/system.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "files/files.hpp"
#include "formats/integers.hpp"
#include "petsc/runtime/placement.hpp"
#include "problems/dense.hpp"
#include "problems/memory.hpp"
#include "problems/sparse.hpp"
#include "solve/near_null_space.hpp"
#include "solve/symmetry.hpp"

namespace mxp::tool {
namespace {

template <class Names>
bool contains(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::int64_t size_of(const Source& source) {
  return source.size ? source.size : contains(problems::dense_names, source.problem) ? 2048 : 64;
}

void require_memory(const Source& source, double bytes) {
  petsc::collectively(PETSC_COMM_WORLD, [&] {
    const std::string shortage = problems::memory_shortage(bytes);
    if (!shortage.empty()) throw Error(Error::Kind::out_of_memory, source.name(), ' ', shortage);
  });
}

[[noreturn]] void refuse_problem(const std::string& name) {
  std::string known;
  for (const std::string_view other : problems::sparse_names) known += text(' ', other);
  for (const std::string_view other : problems::dense_names) known += text(' ', other);
  throw Error(Error::Kind::invalid, "no problem is named '", name, "'; these are:", known);
}

}  // namespace

void set_local_entries(Vec vector, const Scalar* entries) {
  PetscInt count = 0;
  PetscScalar* local = nullptr;
  call(VecGetLocalSize(vector, &count));
  call(VecGetArrayWrite(vector, &local));
  std::copy_n(entries, count, from_petsc(local));
  call(VecRestoreArrayWrite(vector, &local));
}

std::string Source::name() const {
  if (file.empty()) return text(problem, ':', size_of(*this));
  const std::filesystem::path path(file);
  return (path.extension() == ".gz" ? path.stem() : path).stem();
}

System::System(const Source& source) {
  if (!source.file.empty()) {
    load_file(source);
  } else if (contains(problems::sparse_names, source.problem)) {
    load_sparse_problem(source);
  } else if (contains(problems::dense_names, source.problem)) {
    load_dense_problem(source);
  } else {
    refuse_problem(source.problem);
  }
  if (!source.right_hand_side.empty()) {
    petsc::collectively(PETSC_COMM_WORLD, [&] { given_b_ = files::read_vector(source.right_hand_side, traits_.size); });
  }

  declare_symmetry();
  if (!source.matrix_type.empty() && !matrix_type().ends_with(source.matrix_type)) {
    convert(source.matrix_type);
    traits_.is_dense = source.matrix_type.find("dense") != std::string::npos;
    declare_symmetry();
  }
  if (traits_.is_singular) {
    Owned<MatNullSpace> constants;
    call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
    call(MatSetNullSpace(matrix_, constants));
  }
  std::exchange(near_null_space_, {})->attach_to(matrix_);
  create_right_hand_side();
}

void System::load_file(const Source& source) {
  files::Matrix file;
  petsc::collectively(PETSC_COMM_WORLD, [&] { file = files::read_matrix(source.file); });
  partition_rows(source, file.size, file.is_dense(), file.block_size);
  if (!file.is_dense()) traits_.apparent_block_size = apparent_block_size(file.sparse);
  traits_.is_hermitian = equals_its_transpose(file, true);
  traits_.is_symmetric = has_complex_scalars ? equals_its_transpose(file, false) : traits_.is_hermitian;
  traits_.may_be_definite = traits_.is_hermitian && has_positive_diagonal(file);
  solution_ = problems::sparse_solution(file.size, first_row_, last_row_, source.seed);
  given_b_ = std::move(file.right_hand_side);
  if (file.is_dense()) {
    const auto copy = [&](Scalar* a, PetscInt lda) {
      for (std::int64_t j = 0; j < file.size; ++j) {
        std::copy_n(file.dense.data() + first_row_ + file.size * j, last_row_ - first_row_, a + lda * j);
      }
    };
    return create_dense_matrix(source.matrix_type, copy, nullptr);
  }
  const auto& [offsets, columns, values] = file.sparse;
  const std::int32_t begin = offsets[first_row_], end = offsets[last_row_];
  for (PetscInt row = first_row_; row <= last_row_; ++row) rows_.offsets.push_back(offsets[row] - begin);
  rows_.columns.assign(columns.begin() + begin, columns.begin() + end);
  rows_.values.assign(values.begin() + begin, values.begin() + end);
  create_sparse_matrix();
}

void System::load_sparse_problem(const Source& source) {
  const problems::SparseProblem problem(source.problem, size_of(source), source.seed);
  const double row_bytes = problem.longest_row() * (sizeof(Scalar) + sizeof(PetscInt)) + 8 * sizeof(Scalar);
  require_memory(source, problem.size() * row_bytes / ranks());
  partition_rows(source, problem.size(), false);
  traits_.is_symmetric = problem.is_symmetric();
  traits_.is_hermitian = traits_.may_be_definite = problem.is_hermitian();
  traits_.is_singular = problem.has_constant_null_space();
  petsc::collectively(PETSC_COMM_WORLD, [&] { rows_ = problem.rows<PetscInt>(first_row_, last_row_); });
  solution_ = problem.solution(first_row_, last_row_);
  create_sparse_matrix();
}

void System::load_dense_problem(const Source& source) {
  const std::int64_t n = size_of(source);
  require_memory(source, static_cast<double>(n) * n * sizeof(Scalar) / ranks());
  const problems::DenseProblem problem(source.problem, n, source.condition, source.seed);
  partition_rows(source, n, true);
  traits_.is_hermitian = traits_.may_be_definite = problem.is_positive_definite();
  traits_.is_symmetric = traits_.is_hermitian && !has_complex_scalars;
  solution_ = problem.solution(first_row_, last_row_);
  std::function<void(Scalar*, PetscInt)> fill_on_device;
#ifdef MXP_FILLS_ON_DEVICE
  fill_on_device = [&](Scalar* a, PetscInt lda) { problem.fill_on_device(first_row_, last_row_, a, lda); };
#endif
  create_dense_matrix(
      source.matrix_type, [&](Scalar* a, PetscInt lda) { problem.fill(first_row_, last_row_, a, lda); },
      fill_on_device);
}

/// A dense matrix gets the one layout that PETSc's ScaLAPACK takes, and a sparse one is split between nodes.
void System::partition_rows(const Source& source, std::int64_t size, bool is_dense, int declared_block_size) {
  if (size > std::numeric_limits<PetscInt>::max()) {
    throw Error(Error::Kind::unsupported, size, " rows need a PETSc with 64-bit indices");
  }
  petsc::collectively(PETSC_COMM_WORLD, [&] {
    if (is_dense && (source.block_size || !source.coordinates.empty() || !source.near_null_space.empty()))
      throw Error(Error::Kind::invalid, "-block_size, -coordinates and -near_null_space need a sparse matrix");
    near_null_space_ = std::make_shared<NearNullSpace>(source, size, is_dense ? 1 : declared_block_size);
  });
  traits_.size = size;
  traits_.block_size = near_null_space_->block_size();
  traits_.near_null_vectors = near_null_space_->vectors();
  const std::int64_t nodes = size / traits_.block_size;
  const auto start = [&](int of) {
    return is_dense ? std::min(size, ceil_div(size, ranks()) * of)
                    : traits_.block_size * (nodes / ranks() * of + std::min<std::int64_t>(of, nodes % ranks()));
  };
  first_row_ = static_cast<PetscInt>(start(rank()));
  last_row_ = static_cast<PetscInt>(start(rank() + 1));
}

/// For PETSc, MAT_SPD implies MAT_SYMMETRIC, and a complex SBAIJ matrix is conjugated only with MAT_HERMITIAN.
void System::declare_symmetry() {
  const auto declare = [&](MatOption option, bool value = true) {
    call(MatSetOption(matrix_, option, value ? PETSC_TRUE : PETSC_FALSE));
  };
  if (traits_.is_only_hermitian()) {
    if (traits_.may_be_definite && traits_.is_dense) declare(MAT_SPD);  // which selects LAPACK's Cholesky
    declare(MAT_HERMITIAN);
    declare(MAT_SYMMETRIC, false);
  } else if (traits_.may_be_definite) {
    declare(traits_.is_singular || matrix_type() == MATMPIBAIJ ? MAT_SYMMETRIC : MAT_SPD);  // 3.18's has no MAT_SPD
  } else if (has_complex_scalars && traits_.is_symmetric) {
    declare(MAT_SYMMETRIC);
  }
}

void System::create_sparse_matrix() {
  const auto n = static_cast<PetscInt>(traits_.size);
  traits_.entries = rows_.offsets.back();
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &traits_.entries, 1, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  auto& [offsets, columns, values] = rows_;
  columns.reserve(1);  // PETSc takes no null arrays
  values.reserve(1);
  if (ranks() == 1) {
    call(MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, n, n, offsets.data(), columns.data(), to_petsc(values.data()),
                                   matrix_.out()));
  } else {
    call(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, rows_.rows(), rows_.rows(), n, n, offsets.data(), columns.data(),
                                   to_petsc(values.data()), matrix_.out()));
  }
  call(MatSetBlockSize(matrix_, traits_.block_size));
}

/// PETSc 3.18's MatConvert() fills a BAIJ or SBAIJ matrix without preallocation, in quadratic time, and leaves
/// the layouts of an MPISELL matrix unset.
void System::convert(const std::string& type) {
  if (traits_.is_dense || !type.ends_with("baij")) {
    Mat converted = matrix_;
    call(MatConvert(matrix_, type.c_str(), MAT_INPLACE_MATRIX, &converted));
    PetscLayout rows = nullptr, columns = nullptr;
    call(MatGetLayouts(matrix_, &rows, &columns));
    for (PetscLayout layout : {rows, columns}) call(PetscLayoutSetUp(layout));
    return;
  }
  const int block = traits_.block_size;
  std::vector<PetscInt> local(rows_.rows() / block), remote(local.size());
  for (std::size_t node = 0; node < local.size(); ++node) {
    std::set<PetscInt> starts;
    for (PetscInt k = rows_.offsets[node * block]; k < rows_.offsets[(node + 1) * block]; ++k)
      starts.insert(rows_.columns[k] / block * block);
    for (const PetscInt start : starts) ++(start >= first_row_ && start < last_row_ ? local : remote)[node];
  }
  Owned<Mat> blocked;
  call(MatCreate(PETSC_COMM_WORLD, blocked.out()));
  call(MatSetSizes(blocked, rows_.rows(), rows_.rows(), PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetType(blocked, type.c_str()));
  call(MatXAIJSetPreallocation(blocked, block, local.data(), remote.data(), local.data(), remote.data()));
  if (type.ends_with("sbaij")) call(MatSetOption(blocked, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  for (PetscInt row = first_row_; row < last_row_; ++row) {
    const PetscInt first = rows_.offsets[row - first_row_], length = rows_.offsets[row - first_row_ + 1] - first;
    call(MatSetValues(blocked, 1, &row, length, rows_.columns.data() + first, to_petsc(rows_.values.data() + first),
                      INSERT_VALUES));
  }
  call(MatAssemblyBegin(blocked, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(blocked, MAT_FINAL_ASSEMBLY));
  PetscBool is_same = PETSC_TRUE;
  if (type.ends_with("sbaij") && !traits_.is_symmetric && !traits_.is_hermitian)
    call(MatMultEqual(matrix_, blocked, 1, &is_same));
  if (!is_same)
    throw Error(Error::Kind::invalid, "-mat_type ", type, " needs a symmetric matrix",
                has_complex_scalars ? " or a Hermitian one" : "");
  matrix_ = std::move(blocked);
}

void System::create_dense_matrix(const std::string& type, const std::function<void(Scalar*, PetscInt)>& fill_on_host,
                                 [[maybe_unused]] const std::function<void(Scalar*, PetscInt)>& fill_on_device) {
  traits_.is_dense = true;
  traits_.entries = traits_.size * traits_.size;
  const auto n = static_cast<PetscInt>(traits_.size);
  call(MatCreate(PETSC_COMM_WORLD, matrix_.out()));
  call(MatSetSizes(matrix_, last_row_ - first_row_, last_row_ - first_row_, n, n));
  call(MatSetType(matrix_, type.ends_with("densecuda") ? type.c_str() : MATDENSE));
  call(MatSetUp(matrix_));
  PetscInt lda = 0;
  PetscScalar* a = nullptr;
  call(MatDenseGetLDA(matrix_, &lda));
#ifdef MXP_FILLS_ON_DEVICE
  if (fill_on_device && is_on_device()) {
    call(MatDenseCUDAGetArrayWrite(matrix_, &a));
    fill_on_device(from_petsc(a), lda);
    call(MatDenseCUDARestoreArrayWrite(matrix_, &a));
  } else
#endif
  {
    call(MatDenseGetArrayWrite(matrix_, &a));
    fill_on_host(from_petsc(a), lda);
    call(MatDenseRestoreArrayWrite(matrix_, &a));
  }
  call(MatAssemblyBegin(matrix_, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(matrix_, MAT_FINAL_ASSEMBLY));
}

/// For GPU types, MatMult() uploads the matrix and VecNorm() the vector, before any solver is timed.
void System::create_right_hand_side() {
  Owned<Vec> x;
  call(MatCreateVecs(matrix_, x.out(), b_.out()));
  set_local_entries(x, std::exchange(solution_, {}).data());
  call(MatMult(matrix_, x, b_));
  if (!given_b_.empty()) set_local_entries(b_, std::exchange(given_b_, {}).data() + first_row_);
  PetscReal largest = 0;
  call(VecNorm(b_, NORM_INFINITY, &largest));
}

std::string System::matrix_type() const {
  MatType type = nullptr;
  call(MatGetType(matrix_, &type));
  return type;
}

bool System::is_on_device() const { return petsc::lives_on_device(matrix_); }

}  // namespace mxp::tool
