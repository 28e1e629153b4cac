// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/registry/kernel.h"

namespace tensorlet {

Status KernelContext::AddOutput(const StatusOr<Tensor>& output) {
  if (output.ok()) outputs_.push_back(output.value());
  return output.status();
}

}  // namespace tensorlet
