// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/indexing/broadcast.h"

#include <algorithm>

namespace tensorlet {

StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const int rank = std::max(a.rank(), b.rank());
  Dims dims(rank);
  for (int back = 1; back <= rank; ++back) {
    const int64_t x = back <= a.rank() ? a.dim(a.rank() - back) : 1;
    const int64_t y = back <= b.rank() ? b.dim(b.rank() - back) : 1;
    if (x != y && x != 1 && y != 1) {
      return InvalidArgument("Incompatible shapes: " + a.ToString() + " vs. " +
                             b.ToString());
    }
    dims[rank - back] = x == 1 ? y : x;
  }
  return Shape::Create(dims);
}

Dims BroadcastStrides(const Shape& from, const Shape& to) {
  Dims strides = from.Strides();
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from.dim(axis) == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.rank() - from.rank(), 0);
  return strides;
}

}  // namespace tensorlet
