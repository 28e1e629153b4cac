// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/registry/kernel.h"

namespace tensorlet {

StatusOr<void*> KernelContext::AllocateOutput(DataType dtype,
                                              const Shape& shape) {
  TL_RETURN_IF_ERROR(AddOutput(Tensor::Allocate(dtype, shape, device_)));
  return outputs_.back().mutable_data<void>();
}

StatusOr<void*> KernelContext::ForwardOrAllocateOutput(DataType dtype,
                                                       const Shape& shape) {
  for (const Tensor& input : inputs_) {
    if (input.dtype() == dtype && input.size() == shape.num_elements() &&
        input.IsSoleHolder()) {
      TL_RETURN_IF_ERROR(AddOutput(input.Reshaped(shape)));
      return outputs_.back().mutable_data<void>();
    }
  }
  return AllocateOutput(dtype, shape);
}

Status KernelContext::AddOutput(const StatusOr<Tensor>& output) {
  if (output.ok()) outputs_.push_back(output.value());
  return output.status();
}

}  // namespace tensorlet
