// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_TENSOR_TENSOR_H_
#define TENSORLET_CORE_TENSOR_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tensorlet/core/device/device.h"
#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/dtype.h"
#include "tensorlet/core/tensor/shape.h"

namespace tensorlet {

// What is known of a tensor before it is computed.
struct TensorType {
  DataType dtype;
  const Device* device;
};

// A dense, row-major array. Copies share one buffer, so only its sole
// holder may write to it.
class Tensor {
 public:
  // The elements are not initialised.
  static StatusOr<Tensor> Allocate(DataType dtype, Shape shape,
                                   const Device& device = Device::Cpu());

  // The same buffer under a shape with as many elements.
  StatusOr<Tensor> Reshaped(Shape shape) const;

  // This tensor if it lies on `device`, or else a copy there.
  StatusOr<Tensor> On(const Device& device) const;

  bool IsSoleHolder() const;

  const Device& device() const { return *device_; }
  TensorType type() const { return {dtype_, device_}; }
  DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return shape_.num_elements(); }
  size_t num_bytes() const { return size() * DataTypeSize(dtype_); }

  // T is the C++ type of dtype(), or else void or unsigned char.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(buffer_.get());
  }
  template <typename T>
  T* mutable_data() {
    return static_cast<T*>(buffer_.get());
  }

 private:
  Tensor(DataType dtype, Shape shape, const Device& device,
         std::shared_ptr<void> buffer);

  DataType dtype_;
  Shape shape_;
  const Device* device_;
  std::shared_ptr<void> buffer_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_TENSOR_TENSOR_H_
