// SPDX-License-Identifier: Apache-2.0

// tensorlet's C API.
//
// A call that can fail returns a status: NULL for success, or else an error
// that the caller deletes. It writes to its output parameters only on success.
// A null or malformed argument gives TL_INVALID_ARGUMENT, though an array of no
// elements may be NULL. No exception leaves a call.
//
// The caller owns every handle that it is given, and deleting NULL does
// nothing. Threads may share an executor, and any handle in calls that take it
// as const. A string that a call gives is never deleted, unless it says so.

#ifndef TENSORLET_C_C_API_H_
#define TENSORLET_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorlet/c/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TL_Status TL_Status;

TL_Code TL_GetCode(const TL_Status* status);
// Valid until the status is deleted.
const char* TL_Message(const TL_Status* status);
void TL_DeleteStatus(TL_Status* status);

typedef struct TL_StringList TL_StringList;

// The items are valid until the list is deleted.
TL_Status* TL_StringListItems(const TL_StringList* list,
                              const char* const** items, int* num_items);
void TL_DeleteStringList(TL_StringList* list);

// Full names, such as /job:localhost/replica:0/task:0/device:CPU:0. Where a
// call takes a name, /device:CPU:0, cpu:0 and CPU will do as well.
TL_Status* TL_ListDevices(TL_StringList** names);

// Adds all that the plugin at `path` has, or nothing, and gives the names of
// its ops unless `ops` is NULL. A second load adds nothing. A plugin of another
// ABI version gives TL_FAILED_PRECONDITION.
TL_Status* TL_LoadLibrary(const char* path, TL_StringList** ops);

// An immutable array in row-major order. A bool is one byte, 0 or 1.
typedef struct TL_Tensor TL_Tensor;

// Copies `data`, whose size must be exactly the tensor's, to the CPU.
TL_Status* TL_NewTensor(TL_DataType dtype, const int64_t* dims, int num_dims,
                        const void* data, size_t num_bytes, TL_Tensor** tensor);
void TL_DeleteTensor(TL_Tensor* tensor);
TL_Status* TL_TensorType(const TL_Tensor* tensor, TL_DataType* dtype);
TL_Status* TL_TensorDevice(const TL_Tensor* tensor, const char** name);

// The next four wait for the op that makes the tensor, and give its error.

// `*dims` is valid until the tensor is deleted.
TL_Status* TL_TensorDescribe(const TL_Tensor* tensor, TL_DataType* dtype,
                             const int64_t** dims, int* num_dims);
// Copies the elements to `data`, whose size must be exactly the tensor's.
TL_Status* TL_TensorRead(const TL_Tensor* tensor, void* data, size_t num_bytes);
// The elements of a tensor on the CPU, valid until the tensor is deleted.
TL_Status* TL_TensorData(const TL_Tensor* tensor, const void** data);
TL_Status* TL_TensorCopyToDevice(const TL_Tensor* tensor, const char* device,
                                 TL_Tensor** copy);

// What an op takes and gives. A definition is never deleted.
typedef struct TL_OpDef TL_OpDef;

// Gives TL_NOT_FOUND if no op has that name.
TL_Status* TL_FindOpDef(const char* name, const TL_OpDef** def);
// An op is stateful if two runs on the same inputs may differ.
TL_Status* TL_OpDefDescribe(const TL_OpDef* def, int* num_inputs,
                            int* num_outputs, int* num_attrs,
                            unsigned char* is_stateful);
// An argument has the fixed `*dtype`, or if that is 0 the dtype in the
// attribute `*type_attr`, or if that is empty the dtype that all such arguments
// share.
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

// Both give TL_NOT_FOUND if no op has that name.
TL_Status* TL_NewOp(const char* name, TL_Op** op);
// Makes `op` as a new one is: with default attributes, no device and no inputs.
TL_Status* TL_OpReset(TL_Op* op, const char* name);
void TL_DeleteOp(TL_Op* op);

// With no device, or "", an op runs where its first input outside the CPU lies.
// If that device has no kernel for it, it runs on the CPU.
TL_Status* TL_OpSetDevice(TL_Op* op, const char* name);
// The full name, or "".
TL_Status* TL_OpGetDevice(const TL_Op* op, const char** name);

TL_Status* TL_OpSetAttrBool(TL_Op* op, const char* name, unsigned char value);
TL_Status* TL_OpSetAttrInt(TL_Op* op, const char* name, int64_t value);
TL_Status* TL_OpSetAttrFloat(TL_Op* op, const char* name, double value);
TL_Status* TL_OpSetAttrString(TL_Op* op, const char* name, const char* value,
                              size_t length);
TL_Status* TL_OpSetAttrType(TL_Op* op, const char* name, TL_DataType value);
TL_Status* TL_OpSetAttrIntList(TL_Op* op, const char* name,
                               const int64_t* values, int num_values);

typedef struct TL_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;  // -1 unless it is a list.
  TL_AttrType type;
  int64_t total_size;  // A string's bytes, or else -1.
} TL_AttrMetadata;

// These read an attribute that is set or has a default.
TL_Status* TL_OpGetAttrMetadata(const TL_Op* op, const char* name,
                                TL_AttrMetadata* metadata);
TL_Status* TL_OpGetAttrBool(const TL_Op* op, const char* name,
                            unsigned char* value);
TL_Status* TL_OpGetAttrInt(const TL_Op* op, const char* name, int64_t* value);
TL_Status* TL_OpGetAttrFloat(const TL_Op* op, const char* name, double* value);
TL_Status* TL_OpGetAttrType(const TL_Op* op, const char* name,
                            TL_DataType* value);
// The sizes must be the metadata's. A string is given no terminator.
TL_Status* TL_OpGetAttrString(const TL_Op* op, const char* name, char* value,
                              size_t length);
TL_Status* TL_OpGetAttrIntList(const TL_Op* op, const char* name,
                               int64_t* values, int num_values);

// Runs ops in order. A synchronous executor does so in the caller's thread. An
// asynchronous one checks dtypes and attributes at once, and runs the kernel in
// a thread of its own. Once a kernel has failed there, the later ops are
// skipped, and their outputs and every wait give that error until it is
// cleared.
typedef struct TL_Executor TL_Executor;

TL_Status* TL_NewExecutor(unsigned char is_async, TL_Executor** executor);
// Lets the pending ops finish.
void TL_DeleteExecutor(TL_Executor* executor);
TL_Status* TL_ExecutorIsAsync(const TL_Executor* executor,
                              unsigned char* is_async);
TL_Status* TL_ExecutorWaitForAllPendingNodes(TL_Executor* executor);
// Waits as well.
TL_Status* TL_ExecutorClearError(TL_Executor* executor);

// Fills `outputs` with new tensors. `num_outputs` must be the op's own number.
TL_Status* TL_ExecuteOn(TL_Executor* executor, const TL_Op* op,
                        const TL_Tensor* const* inputs, int num_inputs,
                        TL_Tensor** outputs, int num_outputs);
// TL_ExecuteOn with a synchronous executor.
TL_Status* TL_Execute(const TL_Op* op, const TL_Tensor* const* inputs,
                      int num_inputs, TL_Tensor** outputs, int num_outputs);

// The op holds an added input until TL_OpRun, which is TL_ExecuteOn for those
// inputs. If by then nothing else holds one, an output may take its buffer.
TL_Status* TL_OpAddInput(TL_Op* op, const TL_Tensor* input);
TL_Status* TL_OpRun(TL_Executor* executor, TL_Op* op, TL_Tensor** outputs,
                    int num_outputs);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENSORLET_C_C_API_H_
