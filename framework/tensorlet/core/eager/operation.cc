// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/eager/operation.h"

#include <optional>
#include <utility>

namespace tensorlet {

StatusOr<Operation> Operation::Create(const Registry& registry,
                                      const std::string& name) {
  TL_DECLARE_OR_RETURN(def, registry.FindOp(name));
  return Operation(registry, *def);
}

Operation::Operation(const Registry& registry, const OpDef& def)
    : registry_(&registry), def_(&def) {
  for (const AttrDef& attr : def.attrs) {
    if (attr.default_value) attrs_.emplace(attr.name, *attr.default_value);
  }
}

Status Operation::SetAttr(const std::string& name, AttrValue value) {
  for (const AttrDef& attr : def_->attrs) {
    if (attr.name != name) continue;
    if (value.index() != static_cast<size_t>(attr.type)) {
      return NamingTheOp(
          InvalidArgument("Attribute " + name + " has another type"));
    }
    attrs_.insert_or_assign(name, std::move(value));
    return Status();
  }
  return NamingTheOp(InvalidArgument("No attribute is named " + name));
}

StatusOr<std::vector<Tensor>> Operation::Run(
    const std::vector<Tensor>& inputs) const {
  KernelContext context(inputs, attrs_);
  const Status status = RunKernel(inputs, context);
  if (!status.ok()) return NamingTheOp(status);
  std::vector<Tensor> outputs = context.TakeOutputs();
  if (outputs.size() != def_->outputs.size()) {
    return NamingTheOp(
        Status(Code::kInternal, "The kernel gave the wrong number of outputs"));
  }
  return outputs;
}

Status Operation::RunKernel(const std::vector<Tensor>& inputs,
                            KernelContext& context) const {
  for (const AttrDef& attr : def_->attrs) {
    if (attrs_.count(attr.name) == 0)
      return InvalidArgument("Attribute " + attr.name + " is not set");
  }
  TL_DECLARE_OR_RETURN(dtype, KernelDataType(inputs));
  TL_DECLARE_OR_RETURN(kernel, registry_->FindKernel(def_->name, dtype));
  return kernel(context);
}

StatusOr<DataType> Operation::KernelDataType(
    const std::vector<Tensor>& inputs) const {
  if (inputs.size() != def_->inputs.size()) {
    return InvalidArgument("Expected " + std::to_string(def_->inputs.size()) +
                           " inputs, but got " + std::to_string(inputs.size()));
  }
  std::optional<DataType> shared;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ArgDef& input = def_->inputs[i];
    if (!input.dtype && !shared) shared = inputs[i].dtype();
    const DataType expected = input.dtype ? *input.dtype : *shared;
    if (inputs[i].dtype() != expected) {
      return InvalidArgument("Input " + input.name + " was expected to be " +
                             DataTypeName(expected) + ", but is " +
                             DataTypeName(inputs[i].dtype()));
    }
  }
  if (!shared && !def_->outputs[0].type_attr.empty())
    return std::get<DataType>(attrs_.at(def_->outputs[0].type_attr));
  if (!shared)
    return Status(Code::kUnimplemented, "No input's dtype picks a kernel");
  return *shared;
}

Status Operation::NamingTheOp(const Status& error) const {
  return Status(error.code(), error.message() + " [Op:" + def_->name + "]");
}

}  // namespace tensorlet
