// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_FILESYSTEM_POSIX_POSIX_H_
#define TENSORLET_CORE_FILESYSTEM_POSIX_POSIX_H_

#include "tensorlet/c/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

// The scheme "file".
extern const TL_Filesystem kPosixFilesystem;

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENSORLET_CORE_FILESYSTEM_POSIX_POSIX_H_
