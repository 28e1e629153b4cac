// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/c/filesystem.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "tensorlet/c/internal.h"
#include "tensorlet/core/filesystem/tree.h"

struct TL_File {
  tl::Path path;
  TL_FileMode mode;
  void* file = nullptr;
};

namespace {

tl::StatusOr<tl::Path> Resolve(const char* uri) {
  TL_REQUIRE(uri != nullptr);
  return CurrentRuntime().filesystems.Resolve(uri);
}

tl::StatusOr<const TL_FilesystemOption*> FindOption(const char* scheme,
                                                    const char* name) {
  TL_REQUIRE(scheme && name);
  return CurrentRuntime().filesystems.FindOption(scheme, name);
}

TL_Status* Apply(const char* uri, tl::Status (tl::Path::*action)() const) {
  return Guard([&]() -> tl::Status {
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    return (path.*action)();
  });
}

tl::Status NotOpenFor(const char* action, const TL_File& file) {
  return file.path.Check({TL_PERMISSION_DENIED, action});
}

}  // namespace

TL_Status* TL_ListSchemes(TL_StringList** schemes) {
  return Guard([&] {
    return GiveStrings(CurrentRuntime().filesystems.Schemes(), schemes);
  });
}

TL_Status* TL_ListFilesystemOptions(const char* scheme, TL_StringList** names) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(scheme != nullptr);
    TL_DECLARE_OR_RETURN(table, CurrentRuntime().filesystems.Find(scheme));
    std::vector<std::string> found;
    for (auto* at = table->options; at && at->name; ++at)
      found.push_back(at->name);
    return GiveStrings(std::move(found), names);
  });
}

TL_Status* TL_GetFilesystemOption(const char* scheme, const char* name,
                                  int64_t* value) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(value != nullptr);
    TL_DECLARE_OR_RETURN(option, FindOption(scheme, name));
    *value = option->get();
    return tl::Status();
  });
}

TL_Status* TL_SetFilesystemOption(const char* scheme, const char* name,
                                  int64_t value) {
  return Guard([&]() -> tl::Status {
    TL_DECLARE_OR_RETURN(option, FindOption(scheme, name));
    const TL_Result result = option->set(value);
    return tl::ForeignStatus(result.code, result.message).About(name);
  });
}

TL_Status* TL_FileStat(const char* uri, TL_FileStatistics* statistics) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(statistics != nullptr);
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    TL_DECLARE_OR_RETURN(found, path.Stat());
    *statistics = found;
    return tl::Status();
  });
}

TL_Status* TL_FilesExist(const char* const* uris, int num_uris,
                         unsigned char* exists) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(num_uris >= 0);
    TL_REQUIRE((uris && exists) || num_uris == 0);
    std::string answers;
    for (int i = 0; i < num_uris; ++i) {
      TL_DECLARE_OR_RETURN(path, Resolve(uris[i]));
      TL_DECLARE_OR_RETURN(found, path.Exists());
      answers.push_back(found);
    }
    std::copy(answers.begin(), answers.end(), exists);
    return tl::Status();
  });
}

TL_Status* TL_GetChildren(const char* uri, TL_StringList** names) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(names != nullptr);
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    TL_DECLARE_OR_RETURN(children, path.List());
    return GiveStrings(std::move(children), names);
  });
}

TL_Status* TL_CreateDir(const char* uri) {
  return Apply(uri, &tl::Path::CreateDir);
}

TL_Status* TL_DeleteFile(const char* uri) {
  return Apply(uri, &tl::Path::DeleteFile);
}

TL_Status* TL_DeleteDir(const char* uri) {
  return Apply(uri, &tl::Path::DeleteDir);
}

TL_Status* TL_RecursivelyCreateDir(const char* uri) {
  return Guard([&]() -> tl::Status {
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    return tl::RecursivelyCreateDir(path);
  });
}

TL_Status* TL_RenameFile(const char* from, const char* to) {
  return Guard([&]() -> tl::Status {
    TL_DECLARE_OR_RETURN(source, Resolve(from));
    TL_DECLARE_OR_RETURN(target, Resolve(to));
    return source.RenameTo(target);
  });
}

TL_Status* TL_DeleteRecursively(const char* uri, int64_t* undeleted_files,
                                int64_t* undeleted_dirs) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(undeleted_files && undeleted_dirs);
    *undeleted_files = 0;
    *undeleted_dirs = 1;
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    const tl::Leftovers left = tl::DeleteRecursively(path);
    *undeleted_files = left.files;
    *undeleted_dirs = left.dirs;
    return left.first_error;
  });
}

TL_Status* TL_OpenFile(const char* uri, TL_FileMode mode, TL_File** file) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(mode >= TL_FILE_READ && mode <= TL_FILE_APPEND);
    TL_REQUIRE(file != nullptr);
    TL_DECLARE_OR_RETURN(path, Resolve(uri));
    auto opened = std::make_unique<TL_File>(TL_File{path, mode});
    TL_RETURN_IF_ERROR(
        path.Check(path.table->open(path.path.c_str(), mode, &opened->file)));
    *file = opened.release();
    return tl::Status();
  });
}

TL_Status* TL_FileRead(const TL_File* file, int64_t offset, void* data,
                       size_t size, size_t* num_read) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(file && num_read);
    TL_REQUIRE(offset >= 0);
    TL_REQUIRE(data != nullptr || size == 0);
    TL_REQUIRE(size <= PTRDIFF_MAX);
    if (file->mode != TL_FILE_READ)
      return NotOpenFor("Not open for reading", *file);
    size = std::min<uint64_t>(size, INT64_MAX - offset);  // No file is longer.
    size_t count = 0;
    TL_RETURN_IF_ERROR(file->path.Check(
        file->path.table->read(file->file, offset, data, size, &count)));
    *num_read = count;
    return tl::Status();
  });
}

TL_Status* TL_FileAppend(TL_File* file, const void* data, size_t size) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(file != nullptr);
    TL_REQUIRE(data != nullptr || size == 0);
    TL_REQUIRE(size <= PTRDIFF_MAX);
    if (file->mode == TL_FILE_READ)
      return NotOpenFor("Not open for writing", *file);
    return file->path.Check(file->path.table->append(file->file, data, size));
  });
}

TL_Status* TL_CloseFile(TL_File* file) {
  const std::unique_ptr<TL_File> owner(file);
  return Guard([&] {
    return file ? file->path.Check(file->path.table->close(file->file))
                : tl::Status();
  });
}
