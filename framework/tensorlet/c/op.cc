// SPDX-License-Identifier: Apache-2.0

// Op definitions, ops and their attributes.

#include <algorithm>
#include <utility>

#include "tensorlet/c/internal.h"

namespace {

TL_AttrType ElementType(tl::AttrType type) {
  constexpr TL_AttrType kTypes[] = {TL_ATTR_BOOL,  TL_ATTR_TYPE,
                                    TL_ATTR_INT,   TL_ATTR_INT,
                                    TL_ATTR_FLOAT, TL_ATTR_STRING};
  return kTypes[static_cast<int>(type)];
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

tl::Status SetAttr(TL_Op* op, const char* name, tl::AttrValue value) {
  TL_REQUIRE(op && name);
  return op->operation.SetAttr(name, std::move(value));
}

template <typename T>
tl::StatusOr<const T*> GetAttr(const TL_Op* op, const char* name) {
  TL_REQUIRE(op && name);
  TL_DECLARE_OR_RETURN(value, op->operation.GetAttr(name));
  if (const T* typed = std::get_if<T>(value)) return typed;
  return tl::InvalidArgument(std::string("Attribute ") + name +
                             " has another type");
}

template <typename T, typename Out>
TL_Status* ReadScalar(const TL_Op* op, const char* name, Out* value) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(value != nullptr);
    TL_DECLARE_OR_RETURN(found, GetAttr<T>(op, name));
    *value = static_cast<Out>(*found);
    return tl::Status();
  });
}

template <typename T>
TL_Status* ReadSequence(const TL_Op* op, const char* name,
                        typename T::value_type* values, size_t size) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(values != nullptr || size == 0);
    TL_DECLARE_OR_RETURN(attribute, GetAttr<T>(op, name));
    TL_REQUIRE(size == attribute->size());
    std::copy_n(attribute->data(), size, values);
    return tl::Status();
  });
}

tl::StatusOr<const tl::OpDef*> FindOp(const char* name) {
  TL_REQUIRE(name != nullptr);
  return CurrentRuntime().registry.FindOp(name);
}

}  // namespace

TL_Status* TL_FindOpDef(const char* name, const TL_OpDef** def) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(def != nullptr);
    TL_DECLARE_OR_RETURN(found, FindOp(name));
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
    TL_REQUIRE(def && name && type && is_list && has_default);
    const std::vector<tl::AttrDef>& attrs = Unwrap(def).attrs;
    TL_REQUIRE(index >= 0 && index < static_cast<int>(attrs.size()));
    *name = attrs[index].name.c_str();
    *type = ElementType(attrs[index].type);
    *is_list = attrs[index].type == tl::AttrType::kIntList;
    *has_default = attrs[index].default_value.has_value();
    return tl::Status();
  });
}

TL_Status* TL_NewOp(const char* name, TL_Op** op) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op != nullptr);
    TL_DECLARE_OR_RETURN(def, FindOp(name));
    *op = new TL_Op{tl::Operation(*def)};
    return tl::Status();
  });
}

TL_Status* TL_OpReset(TL_Op* op, const char* name) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op != nullptr);
    TL_DECLARE_OR_RETURN(def, FindOp(name));
    *op = TL_Op{tl::Operation(*def)};
    return tl::Status();
  });
}

void TL_DeleteOp(TL_Op* op) { delete op; }

TL_Status* TL_OpSetDevice(TL_Op* op, const char* name) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op && name);
    TL_DECLARE_OR_RETURN(device, CurrentRuntime().devices.Find(name));
    op->operation.set_device(device);
    return tl::Status();
  });
}

TL_Status* TL_OpGetDevice(const TL_Op* op, const char** name) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op && name);
    const tl::Device* device = op->operation.device();
    *name = device ? device->name().c_str() : "";
    return tl::Status();
  });
}

TL_Status* TL_OpSetAttrBool(TL_Op* op, const char* name, unsigned char value) {
  return Guard([&] { return SetAttr(op, name, value != 0); });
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
    TL_REQUIRE(length <= std::string().max_size());
    return SetAttr(op, name, std::string(value, value + length));
  });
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

TL_Status* TL_OpGetAttrMetadata(const TL_Op* op, const char* name,
                                TL_AttrMetadata* metadata) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op && name && metadata);
    TL_DECLARE_OR_RETURN(value, op->operation.GetAttr(name));
    *metadata = {0, -1, ElementType(tl::TypeOf(*value)), -1};
    if (const auto* list = std::get_if<tl::Dims>(value)) {
      metadata->is_list = 1;
      metadata->list_size = list->size();
    } else if (const auto* text = std::get_if<std::string>(value)) {
      metadata->total_size = text->size();
    }
    return tl::Status();
  });
}

TL_Status* TL_OpGetAttrBool(const TL_Op* op, const char* name,
                            unsigned char* value) {
  return ReadScalar<bool>(op, name, value);
}

TL_Status* TL_OpGetAttrInt(const TL_Op* op, const char* name, int64_t* value) {
  return ReadScalar<int64_t>(op, name, value);
}

TL_Status* TL_OpGetAttrFloat(const TL_Op* op, const char* name, double* value) {
  return ReadScalar<double>(op, name, value);
}

TL_Status* TL_OpGetAttrType(const TL_Op* op, const char* name,
                            TL_DataType* value) {
  return ReadScalar<tl::DataType>(op, name, value);
}

TL_Status* TL_OpGetAttrString(const TL_Op* op, const char* name, char* value,
                              size_t length) {
  return ReadSequence<std::string>(op, name, value, length);
}

TL_Status* TL_OpGetAttrIntList(const TL_Op* op, const char* name,
                               int64_t* values, int num_values) {
  return ReadSequence<tl::Dims>(op, name, values, num_values);
}
