// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EAGER_TEST_RUNNER_H_
#define TENSORLET_CORE_EAGER_TEST_RUNNER_H_

#include <string>
#include <vector>

#include "tensorlet/core/eager/operation.h"

namespace tensorlet {

// Runs a single-output op from among those that `Register` adds.
template <Status (*Register)(Registry&)>
StatusOr<Tensor> RunOp(const std::string& name,
                       const std::vector<Tensor>& inputs,
                       const Attrs& attrs = {}) {
  Registry registry;
  TL_RETURN_IF_ERROR(Register(registry));
  TL_DECLARE_OR_RETURN(op, Operation::Create(registry, name));
  for (const auto& [attr, value] : attrs)
    TL_RETURN_IF_ERROR(op.SetAttr(attr, value));
  TL_DECLARE_OR_RETURN(outputs, op.Run(inputs));
  return outputs[0];
}

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EAGER_TEST_RUNNER_H_
