// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_ARRAY_ARRAY_H_
#define TENSORLET_CORE_KERNELS_ARRAY_ARRAY_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds the ops that move elements without computing on them.
Status RegisterArrayOps(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_ARRAY_ARRAY_H_
