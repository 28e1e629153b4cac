// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EAGER_OPERATION_H_
#define TENSORLET_CORE_EAGER_OPERATION_H_

#include <string>
#include <vector>

#include "tensorlet/core/registry/op_def.h"
#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/tensor.h"

namespace tensorlet {

// An op with its attributes set, which can run any number of times.
class Operation {
 public:
  // `registry` must outlive the operation.
  static StatusOr<Operation> Create(const Registry& registry,
                                    const std::string& name);

  const OpDef& def() const { return *def_; }

  Status SetAttr(const std::string& name, AttrValue value);

  // Checks the inputs against def(), and runs the kernel for their dtype.
  StatusOr<std::vector<Tensor>> Run(const std::vector<Tensor>& inputs) const;

 private:
  Operation(const Registry& registry, const OpDef& def);

  StatusOr<DataType> KernelDataType(const std::vector<Tensor>& inputs) const;
  Status RunKernel(const std::vector<Tensor>& inputs,
                   KernelContext& context) const;
  Status NamingTheOp(const Status& error) const;

  const Registry* registry_;
  const OpDef* def_;
  Attrs attrs_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EAGER_OPERATION_H_
