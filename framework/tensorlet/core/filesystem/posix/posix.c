// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/filesystem/posix/posix.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int64_t file_mode = 0666;

static TL_Code CodeOf(int error) {
  switch (error) {
    case 0:
      return TL_OK;
    case ENOENT:
      return TL_NOT_FOUND;
    case EEXIST:
      return TL_ALREADY_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS:
      return TL_PERMISSION_DENIED;
    case EBUSY:
    case EISDIR:
    case ELOOP:
    case ENOTDIR:
    case ENOTEMPTY:
      return TL_FAILED_PRECONDITION;
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
      return TL_RESOURCE_EXHAUSTED;
    case EINVAL:
    case ENAMETOOLONG:
    case ESPIPE:
      return TL_INVALID_ARGUMENT;
    case EXDEV:
      return TL_UNIMPLEMENTED;
    default:
      return TL_UNKNOWN;
  }
}

static TL_Result Result(int error) {
  return (TL_Result){CodeOf(error), error ? strerror(error) : NULL};
}

static TL_Result Check(int returned) {
  return Result(returned < 0 ? errno : 0);
}

static int Descriptor(void* file) { return (int)(intptr_t)file; }

static TL_Result Stat(const char* path, unsigned char follow_link,
                      TL_FileStatistics* statistics) {
  struct stat found;
  if ((follow_link ? stat(path, &found) : lstat(path, &found)) < 0)
    return Result(errno);
  statistics->length = found.st_size;
  statistics->mtime_nsec =
      found.st_mtim.tv_sec * INT64_C(1000000000) + found.st_mtim.tv_nsec;
  statistics->is_directory = S_ISDIR(found.st_mode);
  return Result(0);
}

static TL_Result List(const char* path, void (*add)(void*, const char*),
                      void* names) {
  DIR* dir = opendir(path);
  if (dir == NULL) return Result(errno);
  const struct dirent* entry;
  while (errno = 0, (entry = readdir(dir)) != NULL) {
    if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
      add(names, entry->d_name);
  }
  const int error = errno;
  closedir(dir);
  return Result(error);
}

static TL_Result CreateDir(const char* path) {
  return Check(mkdir(path, 0777));
}

static TL_Result DeleteFile(const char* path) { return Check(unlink(path)); }

static TL_Result DeleteDir(const char* path) { return Check(rmdir(path)); }

static TL_Result Rename(const char* from, const char* to) {
  return Check(rename(from, to));
}

static TL_Result Open(const char* path, TL_FileMode mode, void** file) {
  static const int kFlags[] = {
      [TL_FILE_READ] = O_RDONLY,
      [TL_FILE_WRITE] = O_WRONLY | O_CREAT | O_TRUNC,
      [TL_FILE_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
  };
  const int descriptor =
      open(path, kFlags[mode] | O_CLOEXEC, (mode_t)file_mode);
  if (descriptor < 0) return Result(errno);
  struct stat found;
  if (fstat(descriptor, &found) == 0 && S_ISDIR(found.st_mode)) {
    close(descriptor);
    return Result(EISDIR);
  }
  *file = (void*)(intptr_t)descriptor;
  return Result(0);
}

static TL_Result Read(void* file, int64_t offset, void* data, size_t size,
                      size_t* num_read) {
  for (*num_read = 0; *num_read < size;) {
    const ssize_t count = pread(Descriptor(file), (char*)data + *num_read,
                                size - *num_read, offset + *num_read);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return Result(errno);
    if (count > 0) *num_read += count;
  }
  return Result(0);
}

static TL_Result Append(void* file, const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        write(Descriptor(file), (const char*)data + done, size - done);
    if (count < 0 && errno != EINTR) return Result(errno);
    if (count > 0) done += count;
  }
  return Result(0);
}

static TL_Result Close(void* file) { return Check(close(Descriptor(file))); }

static int64_t GetFileMode(void) { return file_mode; }

static TL_Result SetFileMode(int64_t value) {
  if (value < 0 || value > 0777)
    return (TL_Result){TL_INVALID_ARGUMENT, "Expected 0 to octal 777"};
  file_mode = value;
  return Result(0);
}

static const TL_FilesystemOption kOptions[] = {
    {"file_mode", GetFileMode, SetFileMode}, {0}};

const TL_Filesystem kPosixFilesystem = {
    .scheme = "file",
    .options = kOptions,
    .stat = Stat,
    .list = List,
    .create_dir = CreateDir,
    .delete_file = DeleteFile,
    .delete_dir = DeleteDir,
    .rename = Rename,
    .open = Open,
    .read = Read,
    .append = Append,
    .close = Close,
};
