// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/registry/registry.h"

namespace tensorlet {

Status Registry::AddOp(const OpDef& op, const std::vector<KernelDef>& kernels) {
  if (!ops_.emplace(op.name, op).second) {
    return Status(Code::kAlreadyExists,
                  "Op " + op.name + " is already registered");
  }
  for (KernelDef kernel : kernels)
    TL_RETURN_IF_ERROR(AddKernel(op.name, kernel));
  return Status();
}

Status Registry::AddKernel(const std::string& op, KernelDef kernel) {
  TL_RETURN_IF_ERROR(FindOp(op).status());
  if (!kernels_.emplace(std::pair(op, kernel.dtype), kernel.compute).second) {
    return Status(
        Code::kAlreadyExists,
        "Op " + op + " already has a kernel for " + DataTypeName(kernel.dtype));
  }
  return Status();
}

StatusOr<const OpDef*> Registry::FindOp(const std::string& name) const {
  const auto found = ops_.find(name);
  if (found == ops_.end())
    return Status(Code::kNotFound, "Op " + name + " is not registered");
  return &found->second;
}

StatusOr<Kernel> Registry::FindKernel(const std::string& op,
                                      DataType dtype) const {
  const auto found = kernels_.find({op, dtype});
  if (found == kernels_.end()) {
    return InvalidArgument(std::string("No kernel for dtype ") +
                           DataTypeName(dtype));
  }
  return found->second;
}

}  // namespace tensorlet
