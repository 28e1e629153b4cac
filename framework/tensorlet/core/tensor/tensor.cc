// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/tensor/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tensorlet {

Tensor::Tensor(DataType dtype, Shape shape, std::shared_ptr<void> buffer)
    : dtype_(dtype), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

StatusOr<Tensor> Tensor::Allocate(DataType dtype, Shape shape) {
  size_t bytes;
  const bool overflows =
      __builtin_mul_overflow(shape.num_elements(), DataTypeSize(dtype), &bytes);
  void* buffer = overflows ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (buffer == nullptr) {
    return Status(Code::kResourceExhausted,
                  "Out of memory for a tensor of shape " + shape.ToString());
  }
  return Tensor(dtype, std::move(shape), {buffer, std::free});
}

StatusOr<Tensor> Tensor::Reshaped(Shape shape) const {
  if (shape.num_elements() != size()) {
    return InvalidArgument("Cannot reshape " + shape_.ToString() + " to " +
                           shape.ToString());
  }
  return Tensor(dtype_, std::move(shape), buffer_);
}

}  // namespace tensorlet
