// Lets the leaders apply the user's operators, which need all ranks.
#pragma once

#include "petsc/gather/layout.hpp"

namespace mxp::petsc {

/// Scatters a leader's vector, has all ranks act on their parts, and gathers the result.
class GatheredRelay {
 public:
  /// Two Vecs of the application's type, which several relays may share.
  class Vectors {
   public:
    /// Until follow() is called they come from MatCreateVecs().
    explicit Vectors(Mat square) : matrix_(square) {}
    /// Collective.
    void follow(Vec model);

   private:
    friend GatheredRelay;
    Mat matrix_;
    Owned<Vec> in_, out_;
  };

  using Action = std::function<PetscErrorCode(Vec in, Vec out)>;
  /// What the action reads. It always writes `out`.
  enum class Reads { nothing, in, out, both };

  /// All ranks make their relays in one order.
  GatheredRelay(const GatheredLayout& layout, Vectors& vectors, Reads reads, Action action);

  // For the leaders, inside Group::lead(). The first argument is ignored unless the action reads it.
  void operator()(const Scalar* in, Scalar* out);
  void operator()(Vec in, Vec out);

 private:
  /// A leader's vector is given in one of two ways.
  struct Argument {
    Scalar* array = nullptr;
    Vec vector = nullptr;
  };

  void run();

  const GatheredLayout& layout_;
  Vectors& vectors_;
  bool reads_in_, reads_out_;
  Action action_;
  Argument in_, out_;
  Group::Task task_;
};

}  // namespace mxp::petsc
