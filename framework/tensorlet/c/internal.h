// SPDX-License-Identifier: Apache-2.0

// What the C API's source files share.

#ifndef TENSORLET_C_INTERNAL_H_
#define TENSORLET_C_INTERNAL_H_

#include <string>
#include <vector>

#include "tensorlet/c/c_api.h"
#include "tensorlet/core/eager/operation.h"
#include "tensorlet/core/executor/future.h"
#include "tensorlet/core/plugins/runtime.h"
#include "tensorlet/core/status/catching.h"
#include "tensorlet/core/status/status.h"

namespace tl = tensorlet;

struct TL_Tensor {
  tl::FuturePtr future;
};

struct TL_Op {
  tl::Operation operation;
  std::vector<tl::FuturePtr> inputs = {};
};

#define TL_REQUIRE(condition)                                             \
  do {                                                                    \
    if (!(condition)) return tl::InvalidArgument("Expected " #condition); \
  } while (false)

namespace tensorlet::c {

// Turns what `body` returns or throws into the result of a C call.
TL_Status* Guard(StatusFunction body) noexcept;

Status GiveStrings(std::vector<std::string> strings, TL_StringList** list);

// The built-in ops, devices and filesystems, and the plugins loaded so far. It
// never changes and is never deleted: a load makes another.
const Runtime& CurrentRuntime();

}  // namespace tensorlet::c

using tensorlet::c::CurrentRuntime;
using tensorlet::c::GiveStrings;
using tensorlet::c::Guard;

#endif  // TENSORLET_C_INTERNAL_H_
