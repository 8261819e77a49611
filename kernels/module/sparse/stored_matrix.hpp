// What a sparse matrix does whatever its layout: the checks of its use, and the frame of its description.
#pragma once

#include "api/error.hpp"
#include "dispatch/sparse.hpp"
#include "sliced/product.hpp"

namespace mxp::module {

class StoredMatrix : public SparseMatrix {
 public:
  void refresh(const CsrPattern& csr, const CsrValues& source) final {
    dispatch::check_same_shape(csr, shape_);
    store(csr, source);
    has_values_ = true;
  }

  std::string describe() const final {
    const SparseKernelChoice kernel = summary().kernel;
    const std::string fetch =
        kernel.fetch == Fetch::automatic
            ? "fetch path to be timed at the first product"
            : text(name_of(kernel.fetch), " fetch", kernel.fetch_reason ? text(": ", kernel.fetch_reason) : "");
    return text(name_of(storage_), " values, ", name_of(work_), " sums; ", describe_layout(), "; ",
                name_of(kernel.family), " kernel, ", fetch, " (", reason_, ")");
  }

 protected:
  /// Only the sizes of the shape count.
  StoredMatrix(const CsrPattern& shape, Format storage, Format work) : storage_(storage), work_(work), shape_(shape) {}

  int bits() const { return encoding_of(storage_).bits; }
  int work_bytes() const { return encoding_of(work_).bits / 8; }

  sliced::Operands operands(const SparseProduct& vectors) const {
    dispatch::check_has_values(has_values_);
    return sliced::Operands(vectors);
  }

  SparseProduct of_magnitudes(const Scalar* x, const Scalar* addend, Scalar* y) const {
    if (storage_ != Format::fp64) throw Error(Error::Kind::invalid, "Products of magnitudes need fp64 storage");
    return {.x = x, .y = y, .addend = addend};
  }

  const Format storage_;
  const Format work_;
  const char* reason_ = nullptr;  ///< for the choice of kernel

 private:
  virtual void store(const CsrPattern& csr, const CsrValues& source) = 0;
  virtual std::string describe_layout() const = 0;

  CsrPattern shape_;
  bool has_values_ = false;
};

}  // namespace mxp::module
