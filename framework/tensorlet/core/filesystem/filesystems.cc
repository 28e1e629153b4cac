// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/filesystem/filesystems.h"

namespace tensorlet {
namespace {

std::string Lower(std::string text) {
  for (char& c : text) c += c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0;
  return text;
}

bool IsScheme(const std::string& text) {
  return text[0] >= 'a' && text[0] <= 'z' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") ==
             std::string::npos;
}

bool IsComplete(const TL_Filesystem& t) {
  for (auto* option = t.options; option && option->name; ++option) {
    if (!option->get || !option->set) return false;
  }
  return t.stat && t.list && t.create_dir && t.delete_file && t.delete_dir &&
         t.rename && t.open && t.read && t.append && t.close;
}

}  // namespace

Status Filesystems::Add(const TL_Filesystem& table) {
  const std::string scheme = table.scheme;
  if (!IsScheme(scheme))
    return InvalidArgument("'" + scheme + "' is not a scheme in lower case");
  if (!IsComplete(table))
    return InvalidArgument("Filesystem " + scheme + " lacks a function");
  if (!tables_.emplace(scheme, &table).second) {
    return Status(Code::kAlreadyExists,
                  "Filesystem " + scheme + " is already registered");
  }
  return Status();
}

StatusOr<const TL_Filesystem*> Filesystems::Find(std::string scheme) const {
  const auto found = tables_.find(scheme.empty() ? "file" : Lower(scheme));
  if (found != tables_.end()) return found->second;
  return Status(Code::kUnimplemented, "No filesystem has the scheme '" +
                                          scheme + "'. Load a plugin for it");
}

StatusOr<const TL_FilesystemOption*> Filesystems::FindOption(
    const std::string& scheme, const std::string& name) const {
  TL_DECLARE_OR_RETURN(table, Find(scheme));
  std::string known;
  for (auto* option = table->options; option && option->name; ++option) {
    if (option->name == name) return option;
    (known += known.empty() ? ". It has " : ", ") += option->name;
  }
  return Status(Code::kNotFound, std::string("Filesystem ") + table->scheme +
                                     " has no option " + name + known);
}

StatusOr<Path> Filesystems::Resolve(const std::string& uri) const {
  const size_t end = uri.find("://");
  const bool has_scheme =
      end != std::string::npos && IsScheme(Lower(uri.substr(0, end)));
  TL_DECLARE_OR_RETURN(table, Find(has_scheme ? uri.substr(0, end) : ""));
  const size_t start = has_scheme ? end + 3 : 0;
  return Path{table, uri.substr(0, start), uri.substr(start)};
}

std::vector<std::string> Filesystems::Schemes() const {
  std::vector<std::string> schemes;
  for (const auto& entry : tables_) schemes.push_back(entry.first);
  return schemes;
}

}  // namespace tensorlet
