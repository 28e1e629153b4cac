// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_BUILTIN_OPS_H_
#define TENSORLET_CORE_KERNELS_BUILTIN_OPS_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds every op that tensorlet comes with.
Status RegisterBuiltinOps(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_BUILTIN_OPS_H_
