// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_FILESYSTEM_PATH_H_
#define TENSORLET_CORE_FILESYSTEM_PATH_H_

#include <string>
#include <vector>

#include "tensorlet/c/plugin.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// A path in one filesystem. Its errors name the whole URI.
struct Path {
  std::string uri() const { return prefix + path; }
  Path With(std::string other) const {
    return {table, prefix, std::move(other)};
  }

  Path WithoutFinalSlashes() const {
    return With(path.substr(0, path.find_last_not_of('/') + 1));
  }

  Status Check(TL_Result result) const;
  // As rm and mv do, refuses a root and a path that ends in "." or "..".
  Status CheckRemovable() const;

  StatusOr<TL_FileStatistics> Stat(bool follow_link = true) const;
  StatusOr<bool> Exists() const;
  // Sorted.
  StatusOr<std::vector<std::string>> List() const;
  Status CreateDir() const;
  Status DeleteFile() const;
  Status DeleteDir() const;
  Status RenameTo(const Path& target) const;

  const TL_Filesystem* table;
  std::string prefix;  // "ram://", or empty.
  std::string path;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_FILESYSTEM_PATH_H_
