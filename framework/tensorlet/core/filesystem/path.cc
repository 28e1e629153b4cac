// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/filesystem/path.h"

#include <algorithm>

#include "tensorlet/core/status/catching.h"

namespace tensorlet {

Status Path::Check(TL_Result result) const {
  return ForeignStatus(result.code, result.message).About(uri());
}

Status Path::CheckRemovable() const {
  const std::string whole = WithoutFinalSlashes().path;
  const std::string name = whole.substr(whole.rfind('/') + 1);
  if (!name.empty() && name != "." && name != "..") return Status();
  return Check(
      {TL_INVALID_ARGUMENT, "Will not delete or rename a root, '.' or '..'"});
}

StatusOr<TL_FileStatistics> Path::Stat(bool follow_link) const {
  TL_FileStatistics statistics{};
  TL_RETURN_IF_ERROR(
      Check(table->stat(path.c_str(), follow_link, &statistics)));
  return statistics;
}

StatusOr<bool> Path::Exists() const {
  const Status status = Stat().status();
  // The second is for a path that leads through a file.
  if (status.code() == Code::kNotFound ||
      status.code() == Code::kFailedPrecondition)
    return false;
  TL_RETURN_IF_ERROR(status);
  return true;
}

StatusOr<std::vector<std::string>> Path::List() const {
  struct Listing {
    std::vector<std::string> names;
    Status status;
  } listing;
  const auto add = [](void* pointer, const char* name) {
    Listing& to = *static_cast<Listing*>(pointer);
    if (!to.status.ok()) return;
    to.status = Catching([&] {
      to.names.push_back(name);
      return Status();
    });
  };
  TL_RETURN_IF_ERROR(Check(table->list(path.c_str(), add, &listing)));
  TL_RETURN_IF_ERROR(listing.status);
  std::sort(listing.names.begin(), listing.names.end());
  return std::move(listing.names);
}

Status Path::CreateDir() const {
  return Check(table->create_dir(path.c_str()));
}

Status Path::DeleteFile() const {
  return Check(table->delete_file(path.c_str()));
}

Status Path::DeleteDir() const {
  TL_RETURN_IF_ERROR(CheckRemovable());
  return Check(table->delete_dir(path.c_str()));
}

Status Path::RenameTo(const Path& target) const {
  TL_RETURN_IF_ERROR(CheckRemovable());
  TL_RETURN_IF_ERROR(target.CheckRemovable());
  const TL_Result result =
      table == target.table
          ? table->rename(path.c_str(), target.path.c_str())
          : TL_Result{TL_UNIMPLEMENTED,
                      "Cannot rename between two filesystems"};
  return ForeignStatus(result.code, result.message)
      .About(uri() + " to " + target.uri());
}

}  // namespace tensorlet
