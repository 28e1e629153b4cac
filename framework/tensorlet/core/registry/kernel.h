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
  KernelContext(const std::vector<Tensor>& inputs, const Attrs& attrs)
      : inputs_(inputs), attrs_(attrs) {}

  const Tensor& input(int index) const { return inputs_[index]; }

  template <typename T>
  const T& attr(const std::string& name) const {
    return std::get<T>(attrs_.at(name));
  }

  // Appends an output, and returns its elements for the kernel to fill.
  template <typename T>
  StatusOr<T*> AllocateOutput(const Shape& shape) {
    TL_RETURN_IF_ERROR(AddOutput(Tensor::Allocate(DataTypeOf<T>(), shape)));
    return outputs_.back().mutable_data<T>();
  }

  // Appends an output, or passes on the error in its place.
  Status AddOutput(const StatusOr<Tensor>& output);

  std::vector<Tensor> TakeOutputs() { return std::move(outputs_); }

 private:
  const std::vector<Tensor>& inputs_;
  const Attrs& attrs_;
  std::vector<Tensor> outputs_;
};

using Kernel = Status (*)(KernelContext&);

struct KernelDef {
  DataType dtype;
  Kernel compute;
};

// Lists Impl::Compute<T> for each of a set of types.
template <typename... Ts>
struct Types {
  template <typename Impl>
  static std::vector<KernelDef> Kernels() {
    return {{DataTypeOf<Ts>(), &Impl::template Compute<Ts>}...};
  }
};

using Bools = Types<bool>;
using Floats = Types<float, double>;
using Numbers = Types<float, double, int32_t, int64_t>;
using AllTypes = Types<float, double, int32_t, int64_t, bool>;

}  // namespace tensorlet

#endif  // TENSORLET_CORE_REGISTRY_KERNEL_H_
