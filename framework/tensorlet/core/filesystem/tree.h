// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_FILESYSTEM_TREE_H_
#define TENSORLET_CORE_FILESYSTEM_TREE_H_

#include <cstdint>

#include "tensorlet/core/filesystem/path.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Makes a directory and its parents, where they are missing.
Status RecursivelyCreateDir(const Path& path);

struct Leftovers {
  Status first_error;
  int64_t files = 0;
  int64_t dirs = 0;
};

// Removes all that it can. A link is removed, and never followed. A path that
// is missing or not removable counts as one directory, as in TensorFlow.
Leftovers DeleteRecursively(const Path& path);

}  // namespace tensorlet

#endif  // TENSORLET_CORE_FILESYSTEM_TREE_H_
