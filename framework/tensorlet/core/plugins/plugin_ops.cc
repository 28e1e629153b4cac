// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/plugins/plugin_ops.h"

#include <string>
#include <vector>

#include "tensorlet/core/status/catching.h"

namespace tensorlet {
namespace {

StatusOr<std::vector<ArgDef>> ReadArgs(const TL_PluginArg* arg) {
  std::vector<ArgDef> args;
  for (; arg && arg->name; ++arg) {
    args.push_back(
        {arg->name, std::nullopt, arg->type_attr ? arg->type_attr : ""});
    if (arg->dtype == 0) continue;
    TL_DECLARE_OR_RETURN(dtype, DataTypeFromNumber(arg->dtype));
    args.back().dtype = dtype;
  }
  return args;
}

StatusOr<AttrValue> ReadValue(const TL_PluginAttr& attr,
                              const TL_AttrValue& value) {
  if (attr.is_list) {
    if (attr.type == TL_ATTR_INT && (value.list || !value.size))
      return AttrValue(Dims(value.list, value.list + value.size));
  } else if (attr.type == TL_ATTR_STRING && (value.string || !value.size)) {
    return AttrValue(std::string(value.string, value.string + value.size));
  } else if (attr.type == TL_ATTR_INT) {
    return AttrValue(value.integer);
  } else if (attr.type == TL_ATTR_FLOAT) {
    return AttrValue(value.real);
  } else if (attr.type == TL_ATTR_BOOL) {
    return AttrValue(value.integer != 0);
  } else if (attr.type == TL_ATTR_TYPE) {
    TL_DECLARE_OR_RETURN(dtype, DataTypeFromNumber(value.integer));
    return AttrValue(dtype);
  }
  return InvalidArgument(std::string("Attribute ") + attr.name +
                         " has a malformed type or default");
}

StatusOr<OpDef> ReadOp(const TL_PluginOp& op) {
  TL_DECLARE_OR_RETURN(inputs, ReadArgs(op.inputs));
  TL_DECLARE_OR_RETURN(outputs, ReadArgs(op.outputs));
  OpDef def{op.name, inputs, {}, outputs, op.is_stateful != 0};
  for (auto* attr = op.attrs; attr && attr->name; ++attr) {
    constexpr TL_AttrValue kOfAnyType = {TL_FLOAT, 0, nullptr, nullptr, 0};
    TL_DECLARE_OR_RETURN(
        value, ReadValue(*attr, attr->default_value ? *attr->default_value
                                                    : kOfAnyType));
    def.attrs.push_back({attr->name, TypeOf(value)});
    if (attr->default_value) def.attrs.back().default_value = value;
  }
  return def;
}

struct Call : TL_KernelCall {
  KernelContext& context;
  Status status;  // Why an output could not be allocated.
};

TL_AttrValue Attr(TL_KernelCall* call, const char* name) noexcept {
  const Attrs& attrs = static_cast<Call*>(call)->context.attrs();
  const auto found = attrs.find(name ? name : "");
  const AttrValue* value = found == attrs.end() ? nullptr : &found->second;
  TL_AttrValue out{};
  if (auto* flag = std::get_if<bool>(value)) out.integer = *flag;
  if (auto* integer = std::get_if<int64_t>(value)) out.integer = *integer;
  if (auto* dtype = std::get_if<DataType>(value))
    out.integer = static_cast<int>(*dtype);
  if (auto* real = std::get_if<double>(value)) out.real = *real;
  if (auto* text = std::get_if<std::string>(value))
    out = {0, 0, text->c_str(), nullptr, text->size()};
  if (auto* list = std::get_if<Dims>(value))
    out = {0, 0, nullptr, list->data(), list->size()};
  return out;
}

void* AllocateOutput(TL_KernelCall* base, TL_DataType number,
                     const int64_t* dims, int num_dims) noexcept {
  Call& call = *static_cast<Call*>(base);
  if (!call.status.ok()) return nullptr;
  void* memory = nullptr;
  call.status = Catching([&]() -> Status {
    if (num_dims < 0 || (num_dims > 0 && dims == nullptr))
      return InvalidArgument("An output's dims are malformed");
    TL_DECLARE_OR_RETURN(dtype, DataTypeFromNumber(number));
    TL_DECLARE_OR_RETURN(shape, Shape::Create(Dims(dims, dims + num_dims)));
    TL_DECLARE_OR_RETURN(data, call.context.AllocateOutput(dtype, shape));
    memory = data;
    return Status();
  });
  return memory;
}

Status Compute(KernelContext& context) {
  std::vector<TL_TensorView> inputs;
  for (const Tensor& x : context.inputs()) {
    inputs.push_back({static_cast<TL_DataType>(x.dtype()),
                      x.shape().dims().data(), x.shape().rank(), x.size(),
                      x.data<void>()});
  }
  Call call{{inputs.data(), context.device().index(), Attr, AllocateOutput},
            context,
            Status()};
  const TL_Result result =
      static_cast<const TL_PluginKernel*>(context.kernel_data())
          ->compute(&call);
  TL_RETURN_IF_ERROR(call.status);
  return ForeignStatus(result.code, result.message);
}

}  // namespace

Status AddPluginOp(const TL_PluginOp& op, Registry& registry) {
  const StatusOr<OpDef> def = ReadOp(op);
  return def.ok() ? registry.AddOp(def.value()) : def.status().About(op.name);
}

Status AddPluginKernel(const TL_PluginKernel& kernel, Registry& registry) {
  const StatusOr<DataType> dtype = DataTypeFromNumber(kernel.dtype);
  if (!kernel.device_type || !dtype.ok() || !kernel.compute) {
    return InvalidArgument(std::string("A kernel of ") + kernel.op +
                           " lacks its device type, dtype or function");
  }
  return registry.AddKernel(
      kernel.op, {dtype.value(), Compute, kernel.device_type, &kernel});
}

}  // namespace tensorlet
