// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_ELEMENTWISE_BINARY_H_
#define TENSORLET_CORE_KERNELS_ELEMENTWISE_BINARY_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds arithmetic, comparisons and logic on two inputs, which broadcast.
Status RegisterBinaryOps(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_ELEMENTWISE_BINARY_H_
