// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EAGER_OPERATION_H_
#define TENSORLET_CORE_EAGER_OPERATION_H_

#include <string>
#include <vector>

#include "tensorlet/core/device/device.h"
#include "tensorlet/core/registry/op_def.h"
#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/tensor.h"

namespace tensorlet {

// An op that is checked and placed, and lacks only its inputs' values.
struct Invocation {
  // Copies the inputs to the device. An output may take the buffer of one that
  // nothing else holds.
  StatusOr<std::vector<Tensor>> Run(std::vector<Tensor> inputs) const;

  const OpDef* def;
  Attrs attrs;
  KernelDef kernel;
  const Device* device;
  std::vector<DataType> output_dtypes;
};

// An op with its attributes set, which can run any number of times.
class Operation {
 public:
  // `def` must outlive the operation and its invocations.
  explicit Operation(const OpDef& def);

  const OpDef& def() const { return *def_; }

  Status SetAttr(const std::string& name, AttrValue value);
  StatusOr<const AttrValue*> GetAttr(const std::string& name) const;

  // Null asks for the device of the first input that is not on the CPU.
  const Device* device() const { return device_; }
  void set_device(const Device* device) { device_ = device; }

  // Checks the inputs against def(), and finds the kernel for their dtype: the
  // device's, or else the CPU's.
  StatusOr<Invocation> Prepare(const Registry& registry,
                               const std::vector<TensorType>& inputs) const;

 private:
  std::optional<DataType> DeclaredDataType(const ArgDef& arg) const;
  StatusOr<DataType> KernelDataType(
      const std::vector<TensorType>& inputs) const;

  const OpDef* def_;
  Attrs attrs_;
  const Device* device_ = nullptr;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EAGER_OPERATION_H_
