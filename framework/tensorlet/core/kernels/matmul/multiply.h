// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_MATMUL_MULTIPLY_H_
#define TENSORLET_CORE_KERNELS_MATMUL_MULTIPLY_H_

#include <cstdint>

namespace tensorlet {

// How the last two axes of a tensor read as a matrix.
struct Layout {
  int64_t rows, columns, row_stride, column_stride;
};

// Writes the product in row-major order. The build picks the definition, for
// float, double, int32_t and int64_t: plain.cc's or threaded.cc's.
template <typename T>
void Multiply(const T* a, Layout left, const T* b, Layout right, T* out);

#define TL_INSTANTIATE_MULTIPLY(T) \
  template void Multiply(const T*, Layout, const T*, Layout, T*)

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_MATMUL_MULTIPLY_H_
