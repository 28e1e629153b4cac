// SPDX-License-Identifier: Apache-2.0

// The C API for files, under the rules of c_api.h. A URI is SCHEME://PATH, and
// its scheme picks the filesystem. A bare path is a file:// one.

#ifndef TENSORLET_C_FILESYSTEM_H_
#define TENSORLET_C_FILESYSTEM_H_

#include "tensorlet/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

TL_Status* TL_ListSchemes(TL_StringList** schemes);
TL_Status* TL_ListFilesystemOptions(const char* scheme, TL_StringList** names);
// Both give TL_NOT_FOUND if the filesystem has no such option.
TL_Status* TL_GetFilesystemOption(const char* scheme, const char* name,
                                  int64_t* value);
TL_Status* TL_SetFilesystemOption(const char* scheme, const char* name,
                                  int64_t value);

// Follows links.
TL_Status* TL_FileStat(const char* uri, TL_FileStatistics* statistics);
// Sets each of `exists`. A path that cannot be looked at is an error.
TL_Status* TL_FilesExist(const char* const* uris, int num_uris,
                         unsigned char* exists);
// The names in a directory, sorted.
TL_Status* TL_GetChildren(const char* uri, TL_StringList** names);
TL_Status* TL_CreateDir(const char* uri);
// Makes the missing parents too, and accepts a directory that exists.
TL_Status* TL_RecursivelyCreateDir(const char* uri);

// The calls that rename or delete a directory refuse a root, and a path that
// ends in "." or "..".

// Replaces `to`. Between two filesystems it gives TL_UNIMPLEMENTED.
TL_Status* TL_RenameFile(const char* from, const char* to);
TL_Status* TL_DeleteFile(const char* uri);
TL_Status* TL_DeleteDir(const char* uri);
// Removes all that it can, and follows no link. It gives the first error, and
// even then writes the counts of what is left. What it cannot look at counts as
// one file.
TL_Status* TL_DeleteRecursively(const char* uri, int64_t* undeleted_files,
                                int64_t* undeleted_dirs);

typedef struct TL_File TL_File;

TL_Status* TL_OpenFile(const char* uri, TL_FileMode mode, TL_File** file);
// Reads less than `size` only at the end of the file.
TL_Status* TL_FileRead(const TL_File* file, int64_t offset, void* data,
                       size_t size, size_t* num_read);
TL_Status* TL_FileAppend(TL_File* file, const void* data, size_t size);
// Deletes the handle even if it fails.
TL_Status* TL_CloseFile(TL_File* file);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENSORLET_C_FILESYSTEM_H_
