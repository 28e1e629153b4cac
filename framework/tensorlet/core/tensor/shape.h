// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_TENSOR_SHAPE_H_
#define TENSORLET_CORE_TENSOR_SHAPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tensorlet/core/status/status.h"

namespace tensorlet {

using Dims = std::vector<int64_t>;

// "[2,3]".
std::string DimsToString(const Dims& dims);

// The sizes of a tensor's axes. The default is a scalar's.
class Shape {
 public:
  Shape() = default;

  // Fails if a size is negative, or a product of sizes could overflow.
  static StatusOr<Shape> Create(Dims dims);

  int rank() const { return static_cast<int>(dims_.size()); }
  const Dims& dims() const { return dims_; }
  int64_t dim(int axis) const { return dims_[axis]; }
  int64_t num_elements() const { return num_elements_; }

  // Maps an axis in [-rank, rank) to [0, rank).
  StatusOr<int> CanonicalAxis(int64_t axis) const;

  // How many elements apart the neighbours on each axis lie, in row-major
  // order.
  Dims Strides() const;

  std::string ToString() const { return DimsToString(dims_); }

 private:
  Dims dims_;
  int64_t num_elements_ = 1;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_TENSOR_SHAPE_H_
