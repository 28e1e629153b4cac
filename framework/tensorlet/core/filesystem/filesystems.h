// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_FILESYSTEM_FILESYSTEMS_H_
#define TENSORLET_CORE_FILESYSTEM_FILESYSTEMS_H_

#include <map>
#include <string>
#include <vector>

#include "tensorlet/c/plugin.h"
#include "tensorlet/core/filesystem/path.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Filesystems by URI scheme.
class Filesystems {
 public:
  // Keeps a pointer to `table`.
  Status Add(const TL_Filesystem& table);

  // A scheme has no case, and the empty one is "file".
  StatusOr<const TL_Filesystem*> Find(std::string scheme) const;
  StatusOr<const TL_FilesystemOption*> FindOption(
      const std::string& scheme, const std::string& name) const;
  StatusOr<Path> Resolve(const std::string& uri) const;

  std::vector<std::string> Schemes() const;

 private:
  std::map<std::string, const TL_Filesystem*> tables_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_FILESYSTEM_FILESYSTEMS_H_
