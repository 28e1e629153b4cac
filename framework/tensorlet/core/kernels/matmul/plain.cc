// SPDX-License-Identifier: Apache-2.0

#include <algorithm>

#include "tensorlet/core/kernels/matmul/multiply.h"

namespace tensorlet {

template <typename T>
void Multiply(const T* a, Layout left, const T* b, Layout right, T* out) {
  for (int64_t i = 0; i < left.rows; ++i, out += right.columns) {
    std::fill_n(out, right.columns, 0);
    for (int64_t k = 0; k < left.columns; ++k) {
      const T scale = a[i * left.row_stride + k * left.column_stride];
      const T* row = b + k * right.row_stride;
      for (int64_t j = 0; j < right.columns; ++j)
        out[j] += scale * row[j * right.column_stride];
    }
  }
}

TL_INSTANTIATE_MULTIPLY(float);
TL_INSTANTIATE_MULTIPLY(double);
TL_INSTANTIATE_MULTIPLY(int32_t);
TL_INSTANTIATE_MULTIPLY(int64_t);

}  // namespace tensorlet
