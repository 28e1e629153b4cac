// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_TENSOR_DTYPE_H_
#define TENSORLET_CORE_TENSOR_DTYPE_H_

#include <cstddef>
#include <cstdint>

#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Numbered as in TensorFlow.
enum class DataType {
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kInt64 = 9,
  kBool = 10,
};

StatusOr<DataType> DataTypeFromNumber(int number);
const char* DataTypeName(DataType dtype);
size_t DataTypeSize(DataType dtype);

// Defined only for the types that a tensor can hold.
template <typename T>
constexpr DataType DataTypeOf() = delete;
template <>
constexpr DataType DataTypeOf<float>() {
  return DataType::kFloat32;
}
template <>
constexpr DataType DataTypeOf<double>() {
  return DataType::kFloat64;
}
template <>
constexpr DataType DataTypeOf<int32_t>() {
  return DataType::kInt32;
}
template <>
constexpr DataType DataTypeOf<int64_t>() {
  return DataType::kInt64;
}
template <>
constexpr DataType DataTypeOf<bool>() {
  return DataType::kBool;
}

// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <typename Visitor>
auto VisitDataType(DataType dtype, Visitor visitor) {
  switch (dtype) {
    case DataType::kFloat32:
      return visitor(float{});
    case DataType::kFloat64:
      return visitor(double{});
    case DataType::kInt32:
      return visitor(int32_t{});
    case DataType::kInt64:
      return visitor(int64_t{});
    case DataType::kBool:
      break;
  }
  return visitor(bool{});
}

}  // namespace tensorlet

#endif  // TENSORLET_CORE_TENSOR_DTYPE_H_
