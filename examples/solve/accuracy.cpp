#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <mutex>

#include "problems/random.hpp"
#include "problems/threads.hpp"
#include "solve/system.hpp"

namespace mxp::tool {
namespace {

/// The squared norms of b - A x, of |A||x| + |b|, and of b. The wider exponent keeps them from overflowing.
using Squares = std::array<long double, 3>;
using WideScalar = ScalarOf<long double>;

long double modulus(WideScalar z) { return has_complex_scalars ? std::sqrt(squared_abs(z)) : std::abs(real_part(z)); }

Squares sparse_squares(const problems::Csr<PetscInt>& a, const std::vector<Scalar>& x, const Scalar* b) {
  Squares total{};
  std::mutex mutex;
  problems::in_parallel(a.rows(), 8, [&](std::int64_t begin, std::int64_t end) {
    Squares part{};
    for (std::int64_t i = begin; i < end; ++i) {
      const WideScalar wanted = b[i];
      WideScalar residual = wanted;
      long double scale = modulus(wanted);
      for (PetscInt k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const WideScalar term = static_cast<WideScalar>(a.values[k]) * x[a.columns[k]];
        residual -= term;
        scale += modulus(term);
      }
      part = {part[0] + squared_abs(residual), part[1] + scale * scale, part[2] + squared_abs(wanted)};
    }
    const std::lock_guard lock(mutex);
    total = {total[0] + part[0], total[1] + part[1], total[2] + part[2]};
  });
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, total.data(), total.size(), MPI_LONG_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  return total;
}

long double squared_norm(Vec vector) {
  long double sum = 0;
  for (const WideScalar entry : gather(vector)) sum += squared_abs(entry);
  return sum;
}

/// Forming |A||x| would copy the matrix from the GPU. Its norm is about |A z| |x|, for a z of random signs.
Squares dense_squares(Mat a, Vec x, Vec b) {
  Owned<Vec> work, signs;
  call(MatCreateVecs(a, signs.out(), work.out()));
  PetscInt first = 0, last = 0;
  PetscScalar* local = nullptr;
  call(VecGetOwnershipRange(signs, &first, &last));
  call(VecGetArrayWrite(signs, &local));
  const problems::Random random(0, problems::Random::signs);
  for (PetscInt i = first; i < last; ++i) local[i - first] = std::copysign(1.0, random.uniform(i) - 0.5);
  call(VecRestoreArrayWrite(signs, &local));
  call(MatMult(a, signs, work));
  const long double scale = squared_norm(work) * squared_norm(x), wanted = squared_norm(b);
  call(MatResidual(a, b, x, work));
  return {squared_norm(work), scale + wanted, wanted};
}

}  // namespace

Accuracy System::accuracy_of(Vec x) const {
  const auto [residual, scale, wanted] = rows_.offsets.empty()
                                             ? dense_squares(matrix_, x, b_)
                                             : sparse_squares(rows_, gather(x), gather(b_).data() + first_row_);
  const long double unit = wanted > 0 ? wanted : 1;
  return {static_cast<double>(std::sqrt(residual / unit)),
          static_cast<double>(8 * DBL_EPSILON * std::sqrt(scale / unit))};
}

std::vector<Scalar> gather(Vec vector) {
  Owned<VecScatter> scatter;
  Owned<Vec> whole;
  if (ranks() == 1) {
    whole = Owned<Vec>::share(vector);
  } else {
    call(VecScatterCreateToAll(vector, scatter.out(), whole.out()));
    call(VecScatterBegin(scatter, vector, whole, INSERT_VALUES, SCATTER_FORWARD));
    call(VecScatterEnd(scatter, vector, whole, INSERT_VALUES, SCATTER_FORWARD));
  }
  PetscInt size = 0;
  const PetscScalar* array = nullptr;
  call(VecGetSize(whole, &size));
  call(VecGetArrayRead(whole, &array));
  std::vector<Scalar> entries(from_petsc(array), from_petsc(array) + size);
  call(VecRestoreArrayRead(whole, &array));
  return entries;
}

}  // namespace mxp::tool
