// The fused steps of the Krylov methods. Their scalars and their stop flag stay in back-end memory, so that many
// iterations can be queued at once: once an inner solve has halted, every kernel here does nothing.
//
// Vectors are in the extent's format. Products are summed a few at a time in that format, and from there on in FP64.
// x . y is x^H y. "Moves" counts vectors read and written.
#pragma once

#include "api/vectors.hpp"
#include "formats/scalar.hpp"

namespace mxp {

/// Why an inner solve has ended.
enum class Halt : int {
  none,
  converged,
  diverged,
  last_step,
  basis_full,  ///< GMRES has reached its restart length
  too_slow,
  breakdown,
  not_finite,
  indefinite_matrix,
  indefinite_preconditioner,
};

/// When an inner solve, the iterations between two FP64 corrections, ends. Norms are relative to its first one.
struct InnerLimits {
  Real tolerance = 0;
  Real late_tolerance = 0;  ///< a looser one, which holds from `late_step` on
  Real divergence = 0;
  int late_step = 0;
  int last_step = 0;
};

/// As in the textbook's recurrences, whatever rescaling the residual has seen. They define the Lanczos matrix.
struct CgCoefficients {
  Real alpha = 0;
  Real beta = 0;  ///< that made the step's direction
};

/// The state of an inner solve, which the kernels keep in back-end memory.
struct Progress {
  static constexpr int window = 64;

  InnerLimits limits;
  Halt halt = Halt::none;
  int steps = 0;
  Real first_squares = 1;
  Real norms[window] = {};              ///< after step k, at k modulo the window
  CgCoefficients coefficients[window];  ///< of step k, for CG alone

  Real norm_after(int step) const { return step == 0 ? 1 : norms[step % window]; }
};

enum class Norm { unpreconditioned, preconditioned, natural };

struct CgScalars {
  Scalar alpha = 0;
  Scalar beta = 0;
  Scalar rho = 0;             ///< z . r
  Scalar last_rho = 0;        ///< that of the last alpha
  Scalar p_r = 0;             ///< p . r for the next p, which is rho in exact arithmetic
  Scalar curvature = 0;       ///< p . A p, which the product writes
  Scalar last_curvature = 0;  ///< 0 before the first step

  // Of cg_update_all(), which leaves alpha zero.
  Scalar q_q = 0;       ///< which the product writes
  Scalar p_last_q = 0;  ///< which is zero in exact arithmetic
  Scalar owed = 0;      ///< y lacks this multiple of p - r, which is beta times the last p
};

struct CgData {
  Progress* progress;
  CgScalars* scalars;
  Norm norm;
  const void* weights;   ///< the tested norm is that of weights r, or weights z; null for ones
  const void* diagonal;  ///< if not null, M is this diagonal, which the kernels apply as they read r
  void* y;               ///< the correction, but for its last step; see cg_correction()
  void* r;
  void* z;  ///< M r, or r itself without a preconditioner or with `diagonal`
  void* p;
  void* q;  ///< A p
  /// For a complex symmetric matrix, x . y is x^T y in all but the tested norm. It has no single-reduction form.
  bool is_complex_symmetric = false;
};

struct MinresScalars {
  struct Rotation {
    Real cosine = 1;
    Real sine = 0;
  };

  Scalar z_q = 0;  ///< which the product writes
  Real gamma = 1;  ///< the M-norm of v
  Real last_gamma = 1;
  Real eta = 0;  ///< its magnitude is the M-norm of r
  Rotation rotation, last_rotation;
  Real column[3] = {};  ///< the newest one of the triangular factor, from its diagonal up
  Real step_length = 0;
  /// The products of w and last_w in the inner product of M^-1, and the largest column norm of the Lanczos matrix.
  Real w_w = 0, w_last_w = 0, last_w_last_w = 0, matrix_norm = 0;
};

/// The Lanczos vectors v and z = M v are not normalized.
struct MinresData {
  Progress* progress;
  MinresScalars* scalars;
  Norm norm;
  const void* weights;  ///< the tested norm is that of weights r; null for ones
  void* y;              ///< the correction
  void* r;              ///< the residual, or M times it under the preconditioned norm
  void* v;
  void* last_v;
  void* z;
  void* next_z;  ///< M v, or v itself without a preconditioner
  void* q;       ///< A z
  void* w;       ///< the direction
  void* last_w;
};

struct BicgstabScalars {
  Scalar alpha = 1;
  Scalar omega = 1;
  Scalar last_rho = 1;
  Scalar rho = 0;       ///< shadow . r
  Scalar shadow_v = 0;  ///< which the first product writes
  Scalar s_t = 0;       ///< which the second product writes
  Scalar t_t = 0;
};

struct BicgstabData {
  Progress* progress;
  BicgstabScalars* scalars;
  const void* shadow;
  void* y;  ///< the correction
  void* r;  ///< also holds s
  void* p;
  void* m_p;  ///< M p, or p itself
  void* m_s;  ///< M s, or r itself
  void* v;    ///< A M p
  void* t;    ///< A M s
};

struct GmresScalars {
  int columns = 0;
  bool follows_residual = true;  ///< whether the next direction is r, or the newest column of C
  Real residual_squares = 1;
  int skewed_columns = 0;  ///< those whose product with r shows that C has lost its orthogonality
};

/// A Z = C U, where C has orthogonal columns and U is unit upper triangular. The correction is Z U^-1 amounts.
struct GmresData {
  Progress* progress;
  GmresScalars* scalars;
  int restart;
  Size stride;  ///< between the columns of C and Z, in entries
  void* c;
  void* z;
  Scalar* u;              ///< column j starts at j * restart
  Real* inverse_squares;  ///< of C's columns
  Scalar* amounts;        ///< of each column of C, taken from r in this inner solve
  void* r;
  void* v;    ///< the direction
  void* m_v;  ///< M v, or v itself
  void* w;    ///< A M v
};

class KrylovKernels {
 public:
  virtual ~KrylovKernels() = default;

  /// y += alpha p; p = z + beta p. Moves 5.
  virtual void cg_update_direction(const Extent& extent, const CgData& data) = 0;
  /// alpha = p_r / curvature; r -= alpha q. Ends the step, unless the norm needs a z that is not r. Moves 3 or 4.
  virtual void cg_update_residual(const Extent& extent, const CgData& data) = 0;
  /// rho = z . r; beta = -(q . z) / curvature, for a z or an r that cg_update_residual() has not seen. Moves 4 or 5.
  virtual void cg_coefficients(const Extent& extent, const CgData& data, bool ends_step) = 0;
  /// cg_update_residual() for several ranks, where one reduction carries the ranks' parts of the curvature and the sums
  /// that tell what r - alpha q will be. It leaves r alone. Moves 2 or 3.
  virtual void cg_single_reduction_dots(const Extent& extent, const CgData& data) = 0;
  /// r -= alpha q, after cg_single_reduction_dots(). Moves 3.
  virtual void cg_deferred_residual(const Extent& extent, const CgData& data) = 0;
  /// cg_deferred_residual() and cg_update_direction() in one pass, for a z that is r. Moves 7.
  virtual void cg_deferred_residual_and_direction(const Extent& extent, const CgData& data) = 0;
  /// All of a step after its product, for a z that is r on one rank: r -= alpha q; y += alpha p; p = r + beta p. Ends
  /// the step. Moves 5 or 6, and 2 more for y, which is mostly updated in every second call.
  virtual void cg_update_all(const Extent& extent, const CgData& data) = 0;
  /// Takes back the last change of p by cg_update_all(), also after a halt.
  virtual void cg_restore_direction(const Extent& extent, const CgData& data) = 0;
  /// sum = y + alpha p + owed (p - r), also after a halt.
  virtual void cg_correction(const Extent& extent, const CgData& data, void* sum) = 0;

  /// gamma = eta = (v . next_z)^1/2; z = next_z. Moves 4.
  virtual void minres_start(const Extent& extent, const MinresData& data) = 0;
  /// v, last_v = (q - (z_q / gamma^2) v) / gamma - (gamma / last_gamma) last_v, v. Moves 5.
  virtual void minres_lanczos(const Extent& extent, const MinresData& data) = 0;
  /// The next gamma = (v . next_z)^1/2, and the rotation that removes it from the Lanczos matrix. Moves 2.
  virtual void minres_rotate(const Extent& extent, const MinresData& data) = 0;
  /// The next w, y and r; z = next_z. Ends the step. Moves 11 or 12.
  virtual void minres_update(const Extent& extent, const MinresData& data) = 0;

  /// p = r + (rho / last_rho) (alpha / omega) (p - omega v). Moves 4.
  virtual void bicgstab_update_direction(const Extent& extent, const BicgstabData& data) = 0;
  /// alpha = rho / (shadow . v); s = r - alpha v. Moves 3.
  virtual void bicgstab_half_step(const Extent& extent, const BicgstabData& data) = 0;
  /// omega = (t . s) / (t . t); y += alpha M p + omega M s; r = s - omega t. Ends the step. Moves 7 or 8.
  virtual void bicgstab_update_residual(const Extent& extent, const BicgstabData& data) = 0;

  /// Appends M v to Z, and to C the part of w that is orthogonal to it. With j columns, moves about 2.1 j + 6.
  virtual void gmres_extend(const Extent& extent, const GmresData& data) = 0;
  /// Takes the newest column of C from r, and chooses v. Ends the step. Moves 4.
  virtual void gmres_update_residual(const Extent& extent, const GmresData& data) = 0;
  /// Takes all of C from a new r, and chooses v.
  virtual void gmres_replace_residual(const Extent& extent, const GmresData& data) = 0;
  /// y = Z coefficients, also after a halt.
  virtual void gmres_expand(const Extent& extent, const GmresData& data, const Scalar* coefficients, void* y) = 0;
};

}  // namespace mxp
