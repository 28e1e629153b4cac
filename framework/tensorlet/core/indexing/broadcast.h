// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_INDEXING_BROADCAST_H_
#define TENSORLET_CORE_INDEXING_BROADCAST_H_

#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/shape.h"

namespace tensorlet {

// The shape that both broadcast to, by NumPy's rules.
StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// Strides that read a tensor of shape `from` as if it had shape `to`, which it
// must broadcast to.
Dims BroadcastStrides(const Shape& from, const Shape& to);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_INDEXING_BROADCAST_H_
