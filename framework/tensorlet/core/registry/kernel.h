// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_REGISTRY_KERNEL_H_
#define TENSORLET_CORE_REGISTRY_KERNEL_H_

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tensorlet/core/registry/op_def.h"
#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/tensor.h"

namespace tensorlet {

// One run of a kernel. The inputs and attributes already match the OpDef.
class KernelContext {
 public:
  KernelContext(std::vector<Tensor> inputs, const Attrs& attrs,
                const Device& device, const void* kernel_data)
      : inputs_(std::move(inputs)),
        attrs_(attrs),
        device_(device),
        kernel_data_(kernel_data) {}

  const Device& device() const { return device_; }
  const void* kernel_data() const { return kernel_data_; }
  const Attrs& attrs() const { return attrs_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  const Tensor& input(int index) const { return inputs_[index]; }

  template <typename T>
  const T& attr(const std::string& name) const {
    return std::get<T>(attrs_.at(name));
  }

  // Appends an output, and returns its elements for the kernel to fill.
  StatusOr<void*> AllocateOutput(DataType dtype, const Shape& shape);
  template <typename T>
  StatusOr<T*> AllocateOutput(const Shape& shape) {
    TL_DECLARE_OR_RETURN(data, AllocateOutput(DataTypeOf<T>(), shape));
    return static_cast<T*>(data);
  }

  // The same, but takes the buffer of an input of that dtype and size if
  // nothing else holds it. The kernel must read each element before it writes
  // it.
  StatusOr<void*> ForwardOrAllocateOutput(DataType dtype, const Shape& shape);

  // Appends an output, or passes on the error in its place.
  Status AddOutput(const StatusOr<Tensor>& output);

  std::vector<Tensor> TakeOutputs() { return std::move(outputs_); }

 private:
  const std::vector<Tensor> inputs_;
  const Attrs& attrs_;
  const Device& device_;
  const void* kernel_data_;
  std::vector<Tensor> outputs_;
};

using Kernel = Status (*)(KernelContext&);

// The device type of a kernel that touches no element.
inline constexpr char kAnyDevice[] = "*";

struct KernelDef {
  DataType dtype;
  Kernel compute;
  const char* device_type = "CPU";
  const void* data = nullptr;  // The context's kernel_data().
};

// Lists Impl::Compute<T> for each of a set of types.
template <typename... Ts>
struct Types {
  template <typename Impl>
  static std::vector<KernelDef> Kernels(const char* device_type = "CPU") {
    return {{DataTypeOf<Ts>(), &Impl::template Compute<Ts>, device_type}...};
  }
};

using Bools = Types<bool>;
using Floats = Types<float, double>;
using Numbers = Types<float, double, int32_t, int64_t>;
using AllTypes = Types<float, double, int32_t, int64_t, bool>;

}  // namespace tensorlet

#endif  // TENSORLET_CORE_REGISTRY_KERNEL_H_
