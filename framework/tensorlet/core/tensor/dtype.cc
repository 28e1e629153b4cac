// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/tensor/dtype.h"

#include <string>

namespace tensorlet {

StatusOr<DataType> DataTypeFromNumber(int number) {
  const DataType dtype{number};
  if (DataTypeName(dtype) == nullptr) {
    return InvalidArgument(std::to_string(number) + " is not a dtype");
  }
  return dtype;
}

const char* DataTypeName(DataType dtype) {
  switch (dtype) {
    case DataType::kFloat32:
      return "float32";
    case DataType::kFloat64:
      return "float64";
    case DataType::kInt32:
      return "int32";
    case DataType::kInt64:
      return "int64";
    case DataType::kBool:
      return "bool";
  }
  return nullptr;
}

size_t DataTypeSize(DataType dtype) {
  return VisitDataType(dtype, [](auto zero) { return sizeof(zero); });
}

}  // namespace tensorlet
