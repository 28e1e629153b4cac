// SPDX-License-Identifier: Apache-2.0

// tensorlet's C API.
//
// A call that can fail returns a status: NULL for success, or else an error
// that the caller deletes. It writes to its output parameters only on success.
// A null or malformed argument gives TL_INVALID_ARGUMENT, though an array of no
// elements may be NULL. No exception leaves a call.
//
// The caller owns every handle that it is given, and deleting NULL does
// nothing. Threads may share a handle in calls that take it as const.

#ifndef TENSORLET_C_C_API_H_
#define TENSORLET_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TL_Code {
  TL_OK = 0,
  TL_CANCELLED = 1,
  TL_UNKNOWN = 2,
  TL_INVALID_ARGUMENT = 3,
  TL_DEADLINE_EXCEEDED = 4,
  TL_NOT_FOUND = 5,
  TL_ALREADY_EXISTS = 6,
  TL_PERMISSION_DENIED = 7,
  TL_RESOURCE_EXHAUSTED = 8,
  TL_FAILED_PRECONDITION = 9,
  TL_ABORTED = 10,
  TL_OUT_OF_RANGE = 11,
  TL_UNIMPLEMENTED = 12,
  TL_INTERNAL = 13,
  TL_UNAVAILABLE = 14,
  TL_DATA_LOSS = 15,
  TL_UNAUTHENTICATED = 16
} TL_Code;

typedef struct TL_Status TL_Status;

TL_Code TL_GetCode(const TL_Status* status);
// Valid until the status is deleted.
const char* TL_Message(const TL_Status* status);
void TL_DeleteStatus(TL_Status* status);

// An int, so that a value that names no dtype can be passed and refused.
typedef int TL_DataType;
enum { TL_FLOAT = 1, TL_DOUBLE = 2, TL_INT32 = 3, TL_INT64 = 9, TL_BOOL = 10 };

// An immutable array in row-major order. A bool is one byte, 0 or 1.
typedef struct TL_Tensor TL_Tensor;

// Copies `data`, whose size must be exactly the tensor's.
TL_Status* TL_NewTensor(TL_DataType dtype, const int64_t* dims, int num_dims,
                        const void* data, size_t num_bytes, TL_Tensor** tensor);
void TL_DeleteTensor(TL_Tensor* tensor);
// `*dims` is valid until the tensor is deleted.
TL_Status* TL_TensorDescribe(const TL_Tensor* tensor, TL_DataType* dtype,
                             const int64_t** dims, int* num_dims);
// Copies the elements to `data`, whose size must be exactly the tensor's.
TL_Status* TL_TensorRead(const TL_Tensor* tensor, void* data, size_t num_bytes);

// The type of an attribute, or of a list's elements. Numbered as in TensorFlow.
typedef int TL_AttrType;
enum {
  TL_ATTR_STRING = 0,
  TL_ATTR_INT = 1,
  TL_ATTR_FLOAT = 2,
  TL_ATTR_BOOL = 3,
  TL_ATTR_TYPE = 4
};

// What an op takes and gives. A definition and its strings are never deleted.
typedef struct TL_OpDef TL_OpDef;

// Gives TL_NOT_FOUND if no op has that name.
TL_Status* TL_FindOpDef(const char* name, const TL_OpDef** def);
// An op is stateful if two runs on the same inputs may differ.
TL_Status* TL_OpDefDescribe(const TL_OpDef* def, int* num_inputs,
                            int* num_outputs, int* num_attrs,
                            unsigned char* is_stateful);
// An argument has the fixed `*dtype`, or if that is 0 the dtype in the
// attribute
// `*type_attr`, or if that is empty the dtype that all such arguments share.
TL_Status* TL_OpDefInput(const TL_OpDef* def, int index, const char** name,
                         TL_DataType* dtype, const char** type_attr);
TL_Status* TL_OpDefOutput(const TL_OpDef* def, int index, const char** name,
                          TL_DataType* dtype, const char** type_attr);
TL_Status* TL_OpDefAttr(const TL_OpDef* def, int index, const char** name,
                        TL_AttrType* type, unsigned char* is_list,
                        unsigned char* has_default);

// Starts every seeded stream of RandomUniform again.
TL_Status* TL_RestartRandomStreams(void);

// An op with its attributes, which can be executed any number of times.
typedef struct TL_Op TL_Op;

// Gives TL_NOT_FOUND if no op has that name.
TL_Status* TL_NewOp(const char* name, TL_Op** op);
void TL_DeleteOp(TL_Op* op);
TL_Status* TL_OpSetAttrBool(TL_Op* op, const char* name, unsigned char value);
TL_Status* TL_OpSetAttrInt(TL_Op* op, const char* name, int64_t value);
TL_Status* TL_OpSetAttrFloat(TL_Op* op, const char* name, double value);
TL_Status* TL_OpSetAttrString(TL_Op* op, const char* name, const char* value,
                              size_t length);
TL_Status* TL_OpSetAttrType(TL_Op* op, const char* name, TL_DataType value);
TL_Status* TL_OpSetAttrIntList(TL_Op* op, const char* name,
                               const int64_t* values, int num_values);
// Fills `outputs` with new tensors. `num_outputs` must be the op's own number.
TL_Status* TL_Execute(const TL_Op* op, const TL_Tensor* const* inputs,
                      int num_inputs, TL_Tensor** outputs, int num_outputs);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENSORLET_C_C_API_H_
