// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/c/c_api.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "tensorlet/core/eager/operation.h"
#include "tensorlet/core/kernels/builtin_ops.h"
#include "tensorlet/core/kernels/random/random.h"
#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/tensor.h"

namespace tl = tensorlet;

struct TL_Status {
  tl::Status status;
};

struct TL_Tensor {
  tl::Tensor tensor;
};

struct TL_Op {
  tl::Operation operation;
};

#define TL_REQUIRE(condition)                                             \
  do {                                                                    \
    if (!(condition)) return tl::InvalidArgument("Expected " #condition); \
  } while (false)

namespace {

// Made in advance, for when there is no memory to make it in.
TL_Status out_of_memory{{tl::Code::kResourceExhausted, "Out of memory"}};

// Turns what `body` returns or throws into the result of a C call.
template <typename Body>
TL_Status* Guard(Body body) noexcept {
  try {
    tl::Status status;
    try {
      status = body();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      status = tl::Status(tl::Code::kInternal, error.what());
    } catch (...) {
      status = tl::Status(tl::Code::kUnknown, "Unknown exception");
    }
    return status.ok() ? nullptr : new TL_Status{std::move(status)};
  } catch (...) {
    return &out_of_memory;
  }
}

tl::StatusOr<const tl::Registry*> GlobalRegistry() {
  // Never destroyed, because another thread may run an op during exit.
  static auto* const registry = new tl::Registry;
  static const auto* const status =
      new tl::Status(tl::RegisterBuiltinOps(*registry));
  TL_RETURN_IF_ERROR(*status);
  return registry;
}

tl::Status SetAttr(TL_Op* op, const char* name, tl::AttrValue value) {
  TL_REQUIRE(op != nullptr);
  TL_REQUIRE(name != nullptr);
  return op->operation.SetAttr(name, std::move(value));
}

const tl::OpDef& Unwrap(const TL_OpDef* def) {
  return *reinterpret_cast<const tl::OpDef*>(def);
}

TL_Status* DescribeArg(const TL_OpDef* def,
                       std::vector<tl::ArgDef> tl::OpDef::* args, int index,
                       const char** name, TL_DataType* dtype,
                       const char** type_attr) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(def && name && dtype && type_attr);
    const std::vector<tl::ArgDef>& list = Unwrap(def).*args;
    TL_REQUIRE(index >= 0 && index < static_cast<int>(list.size()));
    *name = list[index].name.c_str();
    *dtype =
        static_cast<TL_DataType>(list[index].dtype.value_or(tl::DataType{}));
    *type_attr = list[index].type_attr.c_str();
    return tl::Status();
  });
}

}  // namespace

TL_Code TL_GetCode(const TL_Status* status) {
  return status == nullptr ? TL_OK
                           : static_cast<TL_Code>(status->status.code());
}

const char* TL_Message(const TL_Status* status) {
  return status == nullptr ? "" : status->status.message().c_str();
}

void TL_DeleteStatus(TL_Status* status) {
  if (status != &out_of_memory) delete status;
}

TL_Status* TL_NewTensor(TL_DataType dtype, const int64_t* dims, int num_dims,
                        const void* data, size_t num_bytes,
                        TL_Tensor** tensor) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(num_dims >= 0);
    TL_REQUIRE(dims != nullptr || num_dims == 0);
    TL_REQUIRE(data != nullptr || num_bytes == 0);
    TL_REQUIRE(tensor != nullptr);
    TL_DECLARE_OR_RETURN(type, tl::DataTypeFromNumber(dtype));
    TL_DECLARE_OR_RETURN(shape,
                         tl::Shape::Create(tl::Dims(dims, dims + num_dims)));
    const size_t width = tl::DataTypeSize(type);
    if (num_bytes % width != 0 ||
        num_bytes / width != static_cast<size_t>(shape.num_elements())) {
      return tl::InvalidArgument(std::to_string(num_bytes) +
                                 " bytes are not a " + tl::DataTypeName(type) +
                                 " tensor of shape " + shape.ToString());
    }
    const auto* bytes = static_cast<const unsigned char*>(data);
    if (dtype == TL_BOOL && std::any_of(bytes, bytes + num_bytes,
                                        [](int byte) { return byte > 1; })) {
      return tl::InvalidArgument("A bool must be 0 or 1");
    }
    TL_DECLARE_OR_RETURN(copy, tl::Tensor::Allocate(type, std::move(shape)));
    std::copy_n(bytes, num_bytes, copy.mutable_data<unsigned char>());
    *tensor = new TL_Tensor{std::move(copy)};
    return tl::Status();
  });
}

void TL_DeleteTensor(TL_Tensor* tensor) { delete tensor; }

TL_Status* TL_TensorDescribe(const TL_Tensor* tensor, TL_DataType* dtype,
                             const int64_t** dims, int* num_dims) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor != nullptr);
    TL_REQUIRE(dtype != nullptr && dims != nullptr && num_dims != nullptr);
    *dtype = static_cast<TL_DataType>(tensor->tensor.dtype());
    *dims = tensor->tensor.shape().dims().data();
    *num_dims = tensor->tensor.shape().rank();
    return tl::Status();
  });
}

TL_Status* TL_TensorRead(const TL_Tensor* tensor, void* data,
                         size_t num_bytes) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(tensor != nullptr);
    TL_REQUIRE(data != nullptr || num_bytes == 0);
    if (num_bytes != tensor->tensor.num_bytes()) {
      return tl::InvalidArgument("The tensor has " +
                                 std::to_string(tensor->tensor.num_bytes()) +
                                 " bytes, not " + std::to_string(num_bytes));
    }
    std::copy_n(tensor->tensor.data<unsigned char>(), num_bytes,
                static_cast<unsigned char*>(data));
    return tl::Status();
  });
}

TL_Status* TL_NewOp(const char* name, TL_Op** op) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(name != nullptr);
    TL_REQUIRE(op != nullptr);
    TL_DECLARE_OR_RETURN(registry, GlobalRegistry());
    TL_DECLARE_OR_RETURN(operation, tl::Operation::Create(*registry, name));
    *op = new TL_Op{std::move(operation)};
    return tl::Status();
  });
}

void TL_DeleteOp(TL_Op* op) { delete op; }

TL_Status* TL_OpSetAttrBool(TL_Op* op, const char* name, unsigned char value) {
  return Guard([&] { return SetAttr(op, name, value != 0); });
}

TL_Status* TL_OpSetAttrType(TL_Op* op, const char* name, TL_DataType value) {
  return Guard([&]() -> tl::Status {
    TL_DECLARE_OR_RETURN(type, tl::DataTypeFromNumber(value));
    return SetAttr(op, name, type);
  });
}

TL_Status* TL_OpSetAttrIntList(TL_Op* op, const char* name,
                               const int64_t* values, int num_values) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(num_values >= 0);
    TL_REQUIRE(values != nullptr || num_values == 0);
    return SetAttr(op, name, tl::Dims(values, values + num_values));
  });
}

TL_Status* TL_Execute(const TL_Op* op, const TL_Tensor* const* inputs,
                      int num_inputs, TL_Tensor** outputs, int num_outputs) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op != nullptr);
    TL_REQUIRE(num_inputs >= 0);
    TL_REQUIRE(inputs != nullptr || num_inputs == 0);
    TL_REQUIRE(outputs != nullptr || num_outputs == 0);
    const tl::OpDef& def = op->operation.def();
    if (static_cast<size_t>(num_outputs) != def.outputs.size()) {
      return tl::InvalidArgument("Expected num_outputs to be " +
                                 std::to_string(def.outputs.size()) +
                                 " [Op:" + def.name + "]");
    }
    std::vector<tl::Tensor> tensors;
    for (int i = 0; i < num_inputs; ++i) {
      TL_REQUIRE(inputs[i] != nullptr);
      tensors.push_back(inputs[i]->tensor);
    }
    TL_DECLARE_OR_RETURN(results, op->operation.Run(tensors));

    // Hand over every output or none.
    std::vector<std::unique_ptr<TL_Tensor>> handles;
    for (tl::Tensor& result : results) {
      handles.push_back(
          std::make_unique<TL_Tensor>(TL_Tensor{std::move(result)}));
    }
    for (auto& handle : handles) *outputs++ = handle.release();
    return tl::Status();
  });
}

TL_Status* TL_OpSetAttrInt(TL_Op* op, const char* name, int64_t value) {
  return Guard([&] { return SetAttr(op, name, value); });
}

TL_Status* TL_OpSetAttrFloat(TL_Op* op, const char* name, double value) {
  return Guard([&] { return SetAttr(op, name, value); });
}

TL_Status* TL_OpSetAttrString(TL_Op* op, const char* name, const char* value,
                              size_t length) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(value != nullptr || length == 0);
    return SetAttr(op, name, std::string(value, value + length));
  });
}

TL_Status* TL_FindOpDef(const char* name, const TL_OpDef** def) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(name && def);
    TL_DECLARE_OR_RETURN(registry, GlobalRegistry());
    TL_DECLARE_OR_RETURN(found, registry->FindOp(name));
    *def = reinterpret_cast<const TL_OpDef*>(found);
    return tl::Status();
  });
}

TL_Status* TL_OpDefDescribe(const TL_OpDef* def, int* num_inputs,
                            int* num_outputs, int* num_attrs,
                            unsigned char* is_stateful) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(def && num_inputs && num_outputs && num_attrs && is_stateful);
    *num_inputs = Unwrap(def).inputs.size();
    *num_outputs = Unwrap(def).outputs.size();
    *num_attrs = Unwrap(def).attrs.size();
    *is_stateful = Unwrap(def).is_stateful;
    return tl::Status();
  });
}

TL_Status* TL_OpDefInput(const TL_OpDef* def, int index, const char** name,
                         TL_DataType* dtype, const char** type_attr) {
  return DescribeArg(def, &tl::OpDef::inputs, index, name, dtype, type_attr);
}

TL_Status* TL_OpDefOutput(const TL_OpDef* def, int index, const char** name,
                          TL_DataType* dtype, const char** type_attr) {
  return DescribeArg(def, &tl::OpDef::outputs, index, name, dtype, type_attr);
}

TL_Status* TL_OpDefAttr(const TL_OpDef* def, int index, const char** name,
                        TL_AttrType* type, unsigned char* is_list,
                        unsigned char* has_default) {
  return Guard([&]() -> tl::Status {
    constexpr TL_AttrType kTypes[] = {TL_ATTR_BOOL,  TL_ATTR_TYPE,
                                      TL_ATTR_INT,   TL_ATTR_INT,
                                      TL_ATTR_FLOAT, TL_ATTR_STRING};
    TL_REQUIRE(def && name && type && is_list && has_default);
    const std::vector<tl::AttrDef>& attrs = Unwrap(def).attrs;
    TL_REQUIRE(index >= 0 && index < static_cast<int>(attrs.size()));
    *name = attrs[index].name.c_str();
    *type = kTypes[static_cast<int>(attrs[index].type)];
    *is_list = attrs[index].type == tl::AttrType::kIntList;
    *has_default = attrs[index].default_value.has_value();
    return tl::Status();
  });
}

TL_Status* TL_RestartRandomStreams(void) {
  return Guard([] {
    tl::RestartRandomStreams();
    return tl::Status();
  });
}
