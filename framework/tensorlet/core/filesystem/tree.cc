// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/filesystem/tree.h"

#include <string>
#include <vector>

namespace tensorlet {
namespace {

bool IsDirectory(const Path& path, bool follow_link) {
  const StatusOr<TL_FileStatistics> found = path.Stat(follow_link);
  return found.ok() && found.value().is_directory;
}

}  // namespace

Status RecursivelyCreateDir(const Path& path) {
  for (size_t end = 0; end < path.path.size();) {
    end = path.path.find('/', end + 1);
    const Path part = path.With(path.path.substr(0, end));
    // Looking afterwards allows for another process that makes it too.
    const Status made = part.CreateDir();
    if (made.ok() || IsDirectory(part, true)) continue;
    return made.code() == Code::kAlreadyExists
               ? part.Check({TL_FAILED_PRECONDITION, "Not a directory"})
               : made;
  }
  return Status();
}

Leftovers DeleteRecursively(const Path& path) {
  if (const Status refusal = path.CheckRemovable(); !refusal.ok())
    return {refusal, 0, 1};
  // A final slash would have a link followed.
  const Path top = path.WithoutFinalSlashes();
  if (const auto found = top.Stat(false); !found.ok())
    return {found.status(), 0, 1};

  Leftovers left;
  const auto fails = [&](const Status& status) {
    // What has vanished meanwhile is not left.
    if (status.ok() || status.code() == Code::kNotFound) return false;
    if (left.first_error.ok()) left.first_error = status;
    return true;
  };
  std::vector<Path> unvisited = {top}, dirs;
  while (!unvisited.empty()) {
    const Path next = std::move(unvisited.back());
    unvisited.pop_back();
    if (!IsDirectory(next, false)) {
      left.files += fails(next.DeleteFile());
    } else if (const auto names = next.List(); !names.ok()) {
      // It may be empty.
      if (!next.DeleteDir().ok()) left.dirs += fails(names.status());
    } else {
      dirs.push_back(next);
      for (const std::string& child : names.value())
        unvisited.push_back(next.With(next.path + "/" + child));
    }
  }
  for (auto dir = dirs.rbegin(); dir != dirs.rend(); ++dir)
    left.dirs += fails(dir->DeleteDir());
  return left;
}

}  // namespace tensorlet
