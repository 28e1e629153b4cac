// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_REDUCTION_REDUCTION_H_
#define TENSORLET_CORE_KERNELS_REDUCTION_REDUCTION_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds Sum, Mean, Max and Min.
Status RegisterReductionOps(Registry& registry);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_REDUCTION_REDUCTION_H_
