// A linear system in PETSc's types, and a check of the residual that is independent of the solvers.
#pragma once

#include <memory>
#include <vector>

#include "problems/csr.hpp"
#include "solve/petsc.hpp"

namespace mxp::tool {

/// Where a system comes from: a named problem or a file.
struct Source {
  std::string problem;
  std::string file;
  std::int64_t size = 0;  ///< of the problem; 0 for its default
  std::int64_t seed = 0;
  double condition = 1e4;
  std::string right_hand_side;               ///< a file; empty for b = A x
  std::string matrix_type;                   ///< empty for aij or dense
  int block_size = 0;                        ///< 0 for what the files say
  std::string coordinates, near_null_space;  ///< files, of which at most one is named

  /// Such as "diffusion7:200" or "bcsstk16".
  std::string name() const;
};

struct Traits {
  std::int64_t size = 0;
  std::int64_t entries = 0;
  bool is_dense = false;
  bool is_symmetric = false;     ///< A = A^T, if that is known
  bool is_hermitian = false;     ///< A = A^H, likewise
  bool may_be_definite = false;  ///< Hermitian, with a positive diagonal
  bool is_singular = false;      ///< known to have the constants as its null space
  int block_size = 1;
  int apparent_block_size = 1;  ///< that the pattern suggests
  int near_null_vectors = 0;

  /// Native PETSc has no sparse Cholesky factorization of such a matrix, complete or not.
  bool is_only_hermitian() const { return is_hermitian && !is_symmetric; }
};

/// Both are relative to |b|, in the 2-norm.
struct Accuracy {
  double residual = 0;
  double attainable = 0;  ///< the residual that rounding alone can leave
};

class NearNullSpace;

class System {
 public:
  /// Collective. When it returns, a matrix and a right-hand side of a GPU type are on the GPU.
  explicit System(const Source& source);

  const Traits& traits() const { return traits_; }
  Mat matrix() const { return matrix_; }
  Vec right_hand_side() const { return b_; }
  std::string matrix_type() const;
  bool is_on_device() const;

  /// A sparse residual comes from plain loops in extended precision, a dense one from PETSc's FP64 product.
  Accuracy accuracy_of(Vec x) const;

 private:
  void load_file(const Source& source);
  void load_sparse_problem(const Source& source);
  void load_dense_problem(const Source& source);
  void partition_rows(const Source& source, std::int64_t size, bool is_dense, int declared_block_size = 1);
  void declare_symmetry();
  void create_sparse_matrix();
  void convert(const std::string& type);
  void create_dense_matrix(const std::string& type, const std::function<void(Scalar*, PetscInt)>& fill_on_host,
                           const std::function<void(Scalar*, PetscInt)>& fill_on_device);
  void create_right_hand_side();

  Traits traits_;
  PetscInt first_row_ = 0, last_row_ = 0;
  problems::Csr<PetscInt> rows_;  ///< this rank's; on one rank, the matrix uses these very arrays
  std::vector<Scalar> solution_;  ///< this rank's part of the x that b is made from
  std::vector<Scalar> given_b_;   ///< all of it
  std::shared_ptr<const NearNullSpace> near_null_space_;
  Owned<Mat> matrix_;
  Owned<Vec> b_;
};

void set_local_entries(Vec vector, const Scalar* entries);

/// All of a vector's entries, on every rank.
std::vector<Scalar> gather(Vec vector);

}  // namespace mxp::tool
