// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_ELEMENTWISE_UNARY_H_
#define TENSORLET_CORE_KERNELS_ELEMENTWISE_UNARY_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds the elementwise ops of one input, Cast among them.
Status RegisterUnaryOps(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_ELEMENTWISE_UNARY_H_
