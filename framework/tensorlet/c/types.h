// SPDX-License-Identifier: Apache-2.0

// The numbers and structs that the C API and the plugin ABI share.

#ifndef TENSORLET_C_TYPES_H_
#define TENSORLET_C_TYPES_H_

#include <stdint.h>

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

// An int, as are the next two, so that a value that names nothing can be passed
// and refused.
typedef int TL_DataType;
enum { TL_FLOAT = 1, TL_DOUBLE = 2, TL_INT32 = 3, TL_INT64 = 9, TL_BOOL = 10 };

// The type of an attribute, or of a list's elements. Numbered as in TensorFlow.
typedef int TL_AttrType;
enum {
  TL_ATTR_STRING = 0,
  TL_ATTR_INT = 1,
  TL_ATTR_FLOAT = 2,
  TL_ATTR_BOOL = 3,
  TL_ATTR_TYPE = 4
};

// Writing empties a file and appending does not. Both create it.
typedef int TL_FileMode;
enum { TL_FILE_READ = 0, TL_FILE_WRITE = 1, TL_FILE_APPEND = 2 };

typedef struct TL_FileStatistics {
  int64_t length;
  int64_t mtime_nsec;
  unsigned char is_directory;
} TL_FileStatistics;

#endif  // TENSORLET_C_TYPES_H_
