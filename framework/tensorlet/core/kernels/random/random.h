// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_KERNELS_RANDOM_RANDOM_H_
#define TENSORLET_CORE_KERNELS_RANDOM_RANDOM_H_

#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Adds RandomUniform, whose values lie in [0, 1). Each pair of `seed` and
// `seed2` names a stream, which a run continues. Two zeros name a stream that
// differs in every process.
Status RegisterRandomOps(Registry& registry);

// Starts every seeded stream again.
void RestartRandomStreams();

}  // namespace tensorlet

#endif  // TENSORLET_CORE_KERNELS_RANDOM_RANDOM_H_
