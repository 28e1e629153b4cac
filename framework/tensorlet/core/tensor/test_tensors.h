// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_TENSOR_TEST_TENSORS_H_
#define TENSORLET_CORE_TENSOR_TEST_TENSORS_H_

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "tensorlet/core/tensor/tensor.h"

namespace tensorlet {

inline Shape MakeShape(const Dims& dims) { return Shape::Create(dims).value(); }

template <typename T>
Tensor MakeTensor(const Dims& dims, std::initializer_list<T> values) {
  const Shape flat = MakeShape({static_cast<int64_t>(values.size())});
  Tensor tensor = Tensor::Allocate(DataTypeOf<T>(), flat).value();
  std::copy(values.begin(), values.end(), tensor.mutable_data<T>());
  return tensor.Reshaped(MakeShape(dims)).value();
}

// The elements of `tensor`, or none if they are not of type T.
template <typename T>
std::vector<T> Values(const Tensor& tensor) {
  if (tensor.dtype() != DataTypeOf<T>()) return {};
  return std::vector<T>(tensor.data<T>(), tensor.data<T>() + tensor.size());
}

}  // namespace tensorlet

#endif  // TENSORLET_CORE_TENSOR_TEST_TENSORS_H_
