// SPDX-License-Identifier: Apache-2.0

// The plugin ABI. A plugin is a shared library that defines TL_GetPlugin. It
// links nothing of tensorlet's: the two meet only through these tables.
//
// Every table must stay valid for ever. A list ends with an entry of zeros, and
// NULL is an empty list. Any thread may call any function, and none may throw.

#ifndef TENSORLET_C_PLUGIN_H_
#define TENSORLET_C_PLUGIN_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorlet/c/types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Changes whenever a table does. tensorlet loads only its own version.
#define TL_PLUGIN_ABI_VERSION 1

// `message` may be NULL. It is copied before the thread calls the plugin again.
typedef struct TL_Result {
  int code;  // A TL_Code.
  const char* message;
} TL_Result;

// Ops.

// An input or output, as TL_OpDefInput describes it.
typedef struct TL_PluginArg {
  const char* name;
  TL_DataType dtype;
  const char* type_attr;
} TL_PluginArg;

typedef struct TL_AttrValue {
  int64_t integer;  // An int, a bool or a type.
  double real;
  const char* string;
  const int64_t* list;
  size_t size;  // Of the string or the list.
} TL_AttrValue;

typedef struct TL_PluginAttr {
  const char* name;
  TL_AttrType type;
  unsigned char is_list;              // Only of TL_ATTR_INT.
  const TL_AttrValue* default_value;  // Or NULL.
} TL_PluginAttr;

typedef struct TL_PluginOp {
  const char* name;
  const TL_PluginArg* inputs;
  const TL_PluginArg* outputs;
  const TL_PluginAttr* attrs;
  unsigned char is_stateful;
} TL_PluginOp;

// Kernels.

typedef struct TL_TensorView {
  TL_DataType dtype;
  const int64_t* dims;
  int num_dims;
  int64_t num_elements;
  const void* data;  // On a plugin's device, what its `allocate` returned.
} TL_TensorView;

// One run of a kernel. Its inputs and attributes match the op's definition.
typedef struct TL_KernelCall TL_KernelCall;
struct TL_KernelCall {
  const TL_TensorView* inputs;
  int device_index;
  // Gives zeros for a name that the op does not have.
  TL_AttrValue (*attr)(TL_KernelCall* call, const char* name);
  // Makes the next output on the kernel's device. If it gives NULL, the kernel
  // should return, and the op fails with the cause.
  void* (*allocate_output)(TL_KernelCall* call, TL_DataType dtype,
                           const int64_t* dims, int num_dims);
};

typedef struct TL_PluginKernel {
  const char* op;  // The plugin's own, or one that is registered already.
  const char* device_type;
  TL_DataType dtype;
  TL_Result (*compute)(TL_KernelCall* call);
} TL_PluginKernel;

// Devices.

// The devices TYPE:0 to TYPE:count-1. Only the plugin reads their memory.
typedef struct TL_PluginDevice {
  const char* type;  // Capitals, digits and underscores.
  int count;         // From 0 to 1024.
  void* (*allocate)(int index, size_t size);  // NULL when there is no room.
  void (*deallocate)(int index, void* memory);
  TL_Result (*copy_from_host)(int index, void* memory, const void* host,
                              size_t size);
  TL_Result (*copy_to_host)(int index, void* host, const void* memory,
                            size_t size);
} TL_PluginDevice;

// Filesystems.

typedef struct TL_FilesystemOption {
  const char* name;
  int64_t (*get)(void);
  TL_Result (*set)(int64_t value);
} TL_FilesystemOption;

// Serves the URIs SCHEME://PATH. It is given PATH, and behaves as POSIX does.
typedef struct TL_Filesystem {
  const char* scheme;  // In lower case.
  const TL_FilesystemOption* options;
  // Unless it is followed, a link is no directory.
  TL_Result (*stat)(const char* path, unsigned char follow_link,
                    TL_FileStatistics* statistics);
  // Calls `add(names, NAME)` for each child, in any order.
  TL_Result (*list)(const char* path,
                    void (*add)(void* names, const char* name), void* names);
  TL_Result (*create_dir)(const char* path);
  TL_Result (*delete_file)(const char* path);
  TL_Result (*delete_dir)(const char* path);
  TL_Result (*rename)(const char* from, const char* to);
  TL_Result (*open)(const char* path, TL_FileMode mode, void** file);
  // Reads less than `size` only at the end of the file.
  TL_Result (*read)(void* file, int64_t offset, void* data, size_t size,
                    size_t* num_read);
  TL_Result (*append)(void* file, const void* data, size_t size);
  // Frees `file` even if it fails.
  TL_Result (*close)(void* file);
} TL_Filesystem;

typedef struct TL_Plugin {
  int abi_version;  // TL_PLUGIN_ABI_VERSION. It comes first in every version.
  const TL_PluginOp* ops;
  const TL_PluginKernel* kernels;
  const TL_PluginDevice* devices;
  const TL_Filesystem* filesystems;
} TL_Plugin;

const TL_Plugin* TL_GetPlugin(void);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENSORLET_C_PLUGIN_H_
