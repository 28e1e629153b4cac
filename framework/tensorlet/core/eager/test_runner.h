// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EAGER_TEST_RUNNER_H_
#define TENSORLET_CORE_EAGER_TEST_RUNNER_H_

#include <string>
#include <utility>
#include <vector>

#include "tensorlet/core/eager/operation.h"

namespace tensorlet {

// Runs an op of `registry`, and gives its first output.
inline StatusOr<Tensor> RunOp(const Registry& registry, const std::string& name,
                              std::vector<Tensor> inputs,
                              const Attrs& attrs = {}) {
  TL_DECLARE_OR_RETURN(def, registry.FindOp(name));
  Operation op(*def);
  for (const auto& [attr, value] : attrs)
    TL_RETURN_IF_ERROR(op.SetAttr(attr, value));
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) types.push_back(input.type());
  TL_DECLARE_OR_RETURN(invocation, op.Prepare(registry, types));
  TL_DECLARE_OR_RETURN(outputs, invocation.Run(std::move(inputs)));
  return outputs[0];
}

// Runs an op from among those that `Register` adds.
template <Status (*Register)(Registry&)>
StatusOr<Tensor> RunOp(const std::string& name, std::vector<Tensor> inputs,
                       const Attrs& attrs = {}) {
  Registry registry;
  TL_RETURN_IF_ERROR(Register(registry));
  return RunOp(registry, name, std::move(inputs), attrs);
}

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EAGER_TEST_RUNNER_H_
