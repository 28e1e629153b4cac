// SPDX-License-Identifier: Apache-2.0

// A plugin that serves ram:// from the process's memory.

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tensorlet/c/plugin.h"

namespace {

constexpr TL_Result kOk = {TL_OK, nullptr};
constexpr TL_Result kMissing = {TL_NOT_FOUND, "No such file or directory"};
constexpr TL_Result kNotDir = {TL_FAILED_PRECONDITION, "Not a directory"};
constexpr TL_Result kIsDir = {TL_FAILED_PRECONDITION, "Is a directory"};
constexpr TL_Result kNotEmpty = {TL_FAILED_PRECONDITION, "Directory not empty"};
constexpr TL_Result kBadTarget = {TL_INVALID_ARGUMENT, "Invalid argument"};
constexpr size_t kMaxPath = 4096;

std::mutex mutex;
std::atomic<int64_t> capacity_bytes = INT64_MAX;
int64_t used_bytes = 0;

struct Node;
using NodePtr = std::shared_ptr<Node>;

struct Node {
  explicit Node(bool is_directory) : is_directory(is_directory) { Touch(); }
  ~Node() { used_bytes -= data.size(); }
  void Touch() { mtime = std::chrono::system_clock::now().time_since_epoch(); }

  const bool is_directory;
  std::chrono::nanoseconds mtime;
  std::string data;
  std::map<std::string, NodePtr> children;
};

// Never destroyed, because another thread may use a file during exit.
const NodePtr& root = *new NodePtr(std::make_shared<Node>(true));

// Inside, a failure is a thrown TL_Result.
template <typename Body>
TL_Result Locked(Body body) noexcept {
  try {
    const std::lock_guard lock(mutex);
    body();
    return kOk;
  } catch (const TL_Result& failure) {
    return failure;
  } catch (...) {
    return {TL_RESOURCE_EXHAUSTED, "Out of memory"};
  }
}

// Where a path leads. Its parents exist, but the node may not.
struct Place {
  explicit Place(const std::string& path) {
    if (path.size() >= kMaxPath)
      throw TL_Result{TL_INVALID_ARGUMENT, "File name too long"};
    for (size_t at = 0, end; at < path.size(); at = end + 1) {
      end = std::min(path.find('/', at), path.size());
      const std::string part = path.substr(at, end - at);
      if (!part.empty()) Enter(part);
    }
    wants_directory = !path.empty() && path.back() == '/';
    if (wants_directory && node) Directory();
  }

  void Enter(const std::string& part) {
    const auto found = Directory().children.find(part);
    if (part == "..") {
      if (parents.empty()) return;
      node = parents.back().first;
      parents.pop_back();
    } else if (part != ".") {
      parents.emplace_back(node, part);
      node = found == node->children.end() ? nullptr : found->second;
    }
  }

  Node& Existing() const { return node ? *node : throw kMissing; }
  Node& Directory() const {
    return Existing().is_directory ? *node : throw kNotDir;
  }
  Node& File() const { return Existing().is_directory ? throw kIsDir : *node; }

  // Null removes the node.
  void Set(const NodePtr& value) {
    if (parents.empty()) throw kBadTarget;
    if (value && wants_directory && !value->is_directory) throw kNotDir;
    const auto& [parent, name] = parents.back();
    if (value) {
      parent->children[name] = value;
    } else {
      parent->children.erase(name);
    }
    parent->Touch();
    node = value;
  }

  // Each folder on the way, and the name that was taken in it.
  std::vector<std::pair<NodePtr, std::string>> parents;
  NodePtr node = root;
  bool wants_directory;
};

Node& Opened(void* file) { return **static_cast<NodePtr*>(file); }

TL_Result Stat(const char* path, unsigned char, TL_FileStatistics* statistics) {
  return Locked([&] {
    const Node& node = Place(path).Existing();
    *statistics = {static_cast<int64_t>(node.data.size()), node.mtime.count(),
                   node.is_directory};
  });
}

TL_Result List(const char* path, void (*add)(void*, const char*), void* names) {
  return Locked([&] {
    const Place place(path);
    for (const auto& child : place.Directory().children)
      add(names, child.first.c_str());
  });
}

TL_Result CreateDir(const char* path) {
  return Locked([&] {
    const std::string text = path;
    Place place(text.substr(0, text.find_last_not_of('/') + 1));
    if (place.node) throw TL_Result{TL_ALREADY_EXISTS, "File exists"};
    place.Set(std::make_shared<Node>(true));
  });
}

TL_Result DeleteFile(const char* path) {
  return Locked([&] {
    Place place(path);
    place.File();
    place.Set(nullptr);
  });
}

TL_Result DeleteDir(const char* path) {
  return Locked([&] {
    Place place(path);
    if (!place.Directory().children.empty()) throw kNotEmpty;
    place.Set(nullptr);
  });
}

TL_Result Rename(const char* from, const char* to) {
  return Locked([&] {
    Place source(from), target(to);
    const bool is_directory = source.Existing().is_directory;
    if (source.node == target.node) return;
    for (const auto& parent : target.parents) {
      if (parent.first == source.node) throw kBadTarget;
    }
    if (target.node &&
        !(is_directory ? target.Directory() : target.File()).children.empty())
      throw kNotEmpty;
    target.Set(source.node);
    source.Set(nullptr);
  });
}

TL_Result Open(const char* path, TL_FileMode mode, void** file) {
  return Locked([&] {
    Place place(path);
    if (!place.node && mode != TL_FILE_READ)
      place.Set(std::make_shared<Node>(false));
    Node& node = place.File();
    if (mode == TL_FILE_WRITE) {
      used_bytes -= node.data.size();
      std::string().swap(node.data);
      node.Touch();
    }
    *file = new NodePtr(place.node);
  });
}

TL_Result Read(void* file, int64_t offset, void* data, size_t size,
               size_t* num_read) {
  return Locked([&] {
    const std::string& all = Opened(file).data;
    *num_read = all.copy(static_cast<char*>(data), size,
                         std::min<size_t>(offset, all.size()));
  });
}

TL_Result Append(void* file, const void* data, size_t size) {
  return Locked([&] {
    if (static_cast<int64_t>(size) > capacity_bytes - used_bytes) {
      throw TL_Result{TL_RESOURCE_EXHAUSTED,
                      "No space left within capacity_bytes"};
    }
    Opened(file).data.append(static_cast<const char*>(data), size);
    Opened(file).Touch();
    used_bytes += size;
  });
}

TL_Result Close(void* file) {
  return Locked([&] { delete static_cast<NodePtr*>(file); });
}

int64_t GetCapacity() { return capacity_bytes; }

TL_Result SetCapacity(int64_t value) {
  if (value < 0) return {TL_INVALID_ARGUMENT, "Expected 0 or more"};
  capacity_bytes = value;
  return kOk;
}

constexpr TL_FilesystemOption kOptions[] = {
    {"capacity_bytes", GetCapacity, SetCapacity}, {}};
constexpr TL_Filesystem kFilesystems[] = {
    {"ram", kOptions, Stat, List, CreateDir, DeleteFile, DeleteDir, Rename,
     Open, Read, Append, Close},
    {}};
constexpr TL_Plugin kPlugin = {TL_PLUGIN_ABI_VERSION, nullptr, nullptr, nullptr,
                               kFilesystems};

}  // namespace

const TL_Plugin* TL_GetPlugin() { return &kPlugin; }
