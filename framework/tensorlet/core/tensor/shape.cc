// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/tensor/shape.h"

#include <utility>

namespace tensorlet {

std::string DimsToString(const Dims& dims) {
  std::string text = "[";
  for (int64_t dim : dims) {
    if (text.size() > 1) text += ",";
    text += std::to_string(dim);
  }
  return text + "]";
}

StatusOr<Shape> Shape::Create(Dims dims) {
  Shape shape;
  int64_t product = 1;  // Leaves out zeros, so that it bounds every stride.
  for (int64_t dim : dims) {
    if (dim < 0) {
      return InvalidArgument("Shape " + DimsToString(dims) +
                             " has a negative size");
    }
    if (dim > 0 && __builtin_mul_overflow(product, dim, &product)) {
      return InvalidArgument("Shape " + DimsToString(dims) +
                             " has too many elements");
    }
    shape.num_elements_ *= dim;
  }
  shape.dims_ = std::move(dims);
  return shape;
}

StatusOr<int> Shape::CanonicalAxis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) {
    return InvalidArgument("Axis " + std::to_string(axis) +
                           " is out of range for shape " + ToString());
  }
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Dims Shape::Strides() const {
  Dims strides(rank(), 1);
  for (int axis = rank() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * dims_[axis];
  }
  return strides;
}

}  // namespace tensorlet
