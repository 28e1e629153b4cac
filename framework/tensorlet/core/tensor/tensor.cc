// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/tensor/tensor.h"

#include <atomic>
#include <utility>

namespace tensorlet {

Tensor::Tensor(DataType dtype, Shape shape, const Device& device,
               std::shared_ptr<void> buffer)
    : dtype_(dtype),
      shape_(std::move(shape)),
      device_(&device),
      buffer_(std::move(buffer)) {}

StatusOr<Tensor> Tensor::Allocate(DataType dtype, Shape shape,
                                  const Device& device) {
  size_t bytes;
  const bool overflows =
      __builtin_mul_overflow(shape.num_elements(), DataTypeSize(dtype), &bytes);
  void* buffer = overflows ? nullptr : device.Allocate(bytes);
  if (buffer == nullptr) {
    return Status(Code::kResourceExhausted,
                  "Out of memory for a tensor of shape " + shape.ToString() +
                      " on " + device.name());
  }
  return Tensor(
      dtype, std::move(shape), device,
      {buffer, [&device](void* memory) { device.Deallocate(memory); }});
}

StatusOr<Tensor> Tensor::Reshaped(Shape shape) const {
  if (shape.num_elements() != size()) {
    return InvalidArgument("Cannot reshape " + shape_.ToString() + " to " +
                           shape.ToString());
  }
  return Tensor(dtype_, std::move(shape), *device_, buffer_);
}

StatusOr<Tensor> Tensor::On(const Device& device) const {
  if (&device == device_) return *this;
  if (!device.is_cpu() && !device_->is_cpu()) {
    TL_DECLARE_OR_RETURN(on_host, On(Device::Cpu()));
    return on_host.On(device);
  }
  TL_DECLARE_OR_RETURN(copy, Allocate(dtype_, shape_, device));
  void* to = copy.mutable_data<void>();
  TL_RETURN_IF_ERROR(device.is_cpu()
                         ? device_->CopyToHost(to, data<void>(), num_bytes())
                         : device.CopyFromHost(to, data<void>(), num_bytes()));
  return copy;
}

bool Tensor::IsSoleHolder() const {
  if (buffer_.use_count() != 1) return false;
  // Orders our writes after the reads of a thread that has just let go.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

}  // namespace tensorlet
