// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_MATMUL_MATMUL_H_
#define TENSORLET_CORE_KERNELS_MATMUL_MATMUL_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds MatMul. It multiplies over the last two axes and broadcasts the others.
Status RegisterMatMulOp(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_MATMUL_MATMUL_H_
