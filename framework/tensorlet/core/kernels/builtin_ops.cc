// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/builtin_ops.h"

#include "tensorlet/core/kernels/array/array.h"
#include "tensorlet/core/kernels/elementwise/binary.h"
#include "tensorlet/core/kernels/elementwise/unary.h"
#include "tensorlet/core/kernels/matmul/matmul.h"
#include "tensorlet/core/kernels/random/random.h"
#include "tensorlet/core/kernels/reduction/reduction.h"

namespace tensorlet {

Status RegisterBuiltinOps(Registry& registry) {
  for (auto add : {RegisterArrayOps, RegisterBinaryOps, RegisterMatMulOp,
                   RegisterRandomOps, RegisterReductionOps, RegisterUnaryOps}) {
    TL_RETURN_IF_ERROR(add(registry));
  }
  return Status();
}

}  // namespace tensorlet
