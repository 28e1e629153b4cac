// SPDX-License-Identifier: Apache-2.0

// Uses the API from C, so that c_api_test fails to build if the header needs
// C++.

#include "tensorlet/c/c_api.h"

TL_Status* SquareInC(double* value) {
  TL_Tensor* x = NULL;
  TL_Tensor* y = NULL;
  TL_Op* op = NULL;
  TL_Status* status =
      TL_NewTensor(TL_DOUBLE, NULL, 0, value, sizeof *value, &x);
  const TL_Tensor* inputs[] = {x};
  if (!status) status = TL_NewOp("Square", &op);
  if (!status) status = TL_Execute(op, inputs, 1, &y, 1);
  if (!status) status = TL_TensorRead(y, value, sizeof *value);
  TL_DeleteOp(op);
  TL_DeleteTensor(y);
  TL_DeleteTensor(x);
  return status;
}
