// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/registry/registry.h"

#include <set>

namespace tensorlet {

Status Registry::AddOp(const OpDef& op, const std::vector<KernelDef>& kernels) {
  if (op.outputs.empty())
    return InvalidArgument("Op " + op.name + " has no output");
  std::multiset<std::string> names;
  for (const ArgDef& input : op.inputs) names.insert(input.name);
  for (const AttrDef& attr : op.attrs) names.insert(attr.name);
  for (const std::string& name : names) {
    if (names.count(name) > 1) {
      return InvalidArgument("Op " + op.name +
                             " has two inputs or attributes named " + name);
    }
  }
  for (const auto* args : {&op.inputs, &op.outputs}) {
    for (const ArgDef& arg : *args) {
      const AttrDef* attr = op.FindAttr(arg.type_attr);
      if (!arg.type_attr.empty() && !(attr && attr->type == AttrType::kType)) {
        return InvalidArgument("Op " + op.name + " has no type attribute " +
                               arg.type_attr);
      }
    }
  }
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
  if (!kernels_
           .emplace(std::tuple(op, kernel.dtype, kernel.device_type), kernel)
           .second) {
    return Status(Code::kAlreadyExists,
                  "Op " + op + " already has a kernel for " +
                      DataTypeName(kernel.dtype) + " on " + kernel.device_type);
  }
  return Status();
}

StatusOr<const OpDef*> Registry::FindOp(const std::string& name) const {
  const auto found = ops_.find(name);
  if (found == ops_.end())
    return Status(Code::kNotFound, "Op " + name + " is not registered");
  return &found->second;
}

StatusOr<KernelDef> Registry::FindKernel(const std::string& op, DataType dtype,
                                         const std::string& device_type) const {
  auto found = kernels_.find({op, dtype, device_type});
  if (found == kernels_.end()) found = kernels_.find({op, dtype, kAnyDevice});
  if (found != kernels_.end()) return found->second;
  return InvalidArgument(std::string("No kernel for dtype ") +
                         DataTypeName(dtype));
}

}  // namespace tensorlet
