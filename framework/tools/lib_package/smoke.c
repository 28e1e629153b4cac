// SPDX-License-Identifier: Apache-2.0

// Proves an unpacked archive: it needs only the headers and libraries there.
//
//   cc smoke.c -I DIR/include -L DIR/lib -ltensorlet -Wl,-rpath,DIR/lib

#include <stdio.h>

#include "tensorlet/c/c_api.h"

int main(void) {
  double value = 7;
  TL_Tensor* x = NULL;
  TL_Tensor* y = NULL;
  TL_Op* op = NULL;
  TL_Status* status =
      TL_NewTensor(TL_DOUBLE, NULL, 0, &value, sizeof value, &x);
  const TL_Tensor* inputs[] = {x};
  if (!status) status = TL_NewOp("Square", &op);
  if (!status) status = TL_Execute(op, inputs, 1, &y, 1);
  if (!status) status = TL_TensorRead(y, &value, sizeof value);
  if (status) {
    fprintf(stderr, "%s\n", TL_Message(status));
    return 1;
  }
  TL_DeleteOp(op);
  TL_DeleteTensor(y);
  TL_DeleteTensor(x);
  printf("libtensorlet says that 7 squared is %g\n", value);
  return value != 49;
}
