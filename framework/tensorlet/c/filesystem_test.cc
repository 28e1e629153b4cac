// SPDX-License-Identifier: Apache-2.0

// One suite for every filesystem.

#include "tensorlet/c/filesystem.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tensorlet/c/test_status.h"
#include "tensorlet/core/filesystem/posix/posix.h"
#include "tensorlet/core/filesystem/tree.h"
#include "tensorlet/core/plugins/loader.h"

namespace {

constexpr char kRam[] = "tensorlet/core/kernels/libram_filesystem.so";

class FilesystemTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    EXPECT_OK(TL_LoadLibrary(kRam, nullptr));
    folder_ = testing::TempDir() + "XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    EXPECT_OK(TL_RecursivelyCreateDir(At("")));
  }

  const char* At(const std::string& name) {
    return uris_.insert(GetParam() + ("://" + folder_) + "/" + name)
        .first->c_str();
  }

  TL_Status* Write(const char* name, const std::string& text = "",
                   TL_FileMode mode = TL_FILE_WRITE) {
    TL_File* file = nullptr;
    TL_Status* status = TL_OpenFile(At(name), mode, &file);
    if (!status) status = TL_FileAppend(file, text.data(), text.size());
    EXPECT_OK(TL_CloseFile(file));
    return status;
  }

  std::string Read(const char* name, int64_t offset = 0) {
    TL_File* file = nullptr;
    char data[16];
    size_t size = 0;
    EXPECT_OK(TL_OpenFile(At(name), TL_FILE_READ, &file));
    EXPECT_OK(TL_FileRead(file, offset, data, sizeof data, &size));
    EXPECT_OK(TL_CloseFile(file));
    return std::string(data, size);
  }

  std::string List(const char* name = "") {
    TL_StringList* names = nullptr;
    EXPECT_OK(TL_GetChildren(At(name), &names));
    return Joined(names);
  }

  // Makes d/, d/e/, d/e/f and g.
  void Populate() {
    EXPECT_OK(TL_RecursivelyCreateDir(At("d/e")));
    EXPECT_OK(Write("d/e/f", "deep"));
    EXPECT_OK(Write("g", "top"));
  }

  // To inject faults into, because permissions would not stop root.
  TL_Filesystem Table() {
    return GetParam() == std::string("file")
               ? kPosixFilesystem
               : *tensorlet::OpenPlugin(kRam).value()->filesystems;
  }

  std::string folder_;
  std::set<std::string> uris_;
  TL_FileStatistics found_;
  int64_t files_ = -1, dirs_ = -1;
};

INSTANTIATE_TEST_SUITE_P(Scheme, FilesystemTest, testing::Values("file", "ram"),
                         [](const auto& info) { return info.param; });

TEST_P(FilesystemTest, WritingReplacesAndAppendingAdds) {
  EXPECT_OK(Write("a", "something long"));
  EXPECT_OK(Write("a", "one"));
  EXPECT_OK(Write("a", "two", TL_FILE_APPEND));
  EXPECT_EQ(Read("a") + "|" + Read("a", 4) + "|" + Read("a", 99), "onetwo|wo|");
  EXPECT_EQ(Read("a", INT64_MAX - 1), "");
}

TEST_P(FilesystemTest, OpensOnlyAFileInADirectory) {
  Populate();
  Expect(TL_NOT_FOUND, Write("missing", "", TL_FILE_READ));
  Expect(TL_NOT_FOUND, Write("missing/a"));
  Expect(TL_FAILED_PRECONDITION, Write("g/a"));
  Expect(TL_FAILED_PRECONDITION, Write("a/"));
  Expect(TL_FAILED_PRECONDITION, Write("d"));
  Expect(TL_FAILED_PRECONDITION, Write("d", "", TL_FILE_READ));
  Expect(TL_PERMISSION_DENIED, Write("g", "x", TL_FILE_READ));
}

TEST_P(FilesystemTest, Stats) {
  Populate();
  EXPECT_OK(TL_FileStat(At("d/./e/..//../g"), &found_));
  EXPECT_TRUE(found_.length == 3 && !found_.is_directory);
  EXPECT_NEAR(found_.mtime_nsec / 1e9, std::time(nullptr), 3600);
  EXPECT_OK(TL_FileStat(At("d/"), &found_));
  EXPECT_TRUE(found_.is_directory);
  Expect(TL_NOT_FOUND, TL_FileStat(At("missing"), &found_));
  Expect(TL_FAILED_PRECONDITION, TL_FileStat(At("g/"), &found_));
}

TEST_P(FilesystemTest, ListsChildrenInOrder) {
  Populate();
  EXPECT_OK(Write(".hidden"));
  EXPECT_EQ(List(), ".hidden d g");
  TL_StringList* names;
  Expect(TL_NOT_FOUND, TL_GetChildren(At("missing"), &names));
  Expect(TL_FAILED_PRECONDITION, TL_GetChildren(At("g"), &names));
}

TEST_P(FilesystemTest, MakesDirectories) {
  Populate();
  EXPECT_OK(TL_CreateDir(At("a")));
  Expect(TL_ALREADY_EXISTS, TL_CreateDir(At("a")));
  Expect(TL_ALREADY_EXISTS, TL_CreateDir(At("g/")));
  Expect(TL_NOT_FOUND, TL_CreateDir(At("b/c")));
  EXPECT_OK(TL_RecursivelyCreateDir(At("d/e")));
  Expect(TL_FAILED_PRECONDITION, TL_RecursivelyCreateDir(At("g")));
  Expect(TL_FAILED_PRECONDITION, TL_RecursivelyCreateDir(At("g/a")));
  EXPECT_EQ(List(), "a d g");
}

TEST_P(FilesystemTest, SaysWhichOfManyExist) {
  Populate();
  const char* uris[] = {At("d"), At("missing"), At("g"), At("g/a")};
  std::vector<unsigned char> exists(4, 9);
  EXPECT_OK(TL_FilesExist(uris, 4, exists.data()));
  EXPECT_EQ(exists, (std::vector<unsigned char>{1, 0, 1, 0}));
}

TEST_P(FilesystemTest, RenamesFilesAndTrees) {
  Populate();
  EXPECT_OK(TL_RenameFile(At("d"), At("moved")));
  EXPECT_OK(TL_RenameFile(At("moved/e/f"), At("g")));
  EXPECT_OK(TL_RenameFile(At("g"), At("g")));
  EXPECT_EQ(List() + "|" + Read("g"), "g moved|deep");
}

TEST_P(FilesystemTest, RefusedRenameLosesNothing) {
  Populate();
  EXPECT_OK(TL_CreateDir(At("a")));
  Expect(TL_NOT_FOUND, TL_RenameFile(At("missing"), At("g")));
  Expect(TL_FAILED_PRECONDITION, TL_RenameFile(At("g"), At("a")));
  Expect(TL_FAILED_PRECONDITION, TL_RenameFile(At("a"), At("g")));
  Expect(TL_FAILED_PRECONDITION, TL_RenameFile(At("a"), At("d")));
  EXPECT_INVALID(TL_RenameFile(At("d"), At("d/e/inside")));
  EXPECT_INVALID(TL_RenameFile(At("d/e/.."), At("moved")));
  EXPECT_INVALID(TL_RenameFile(At("d"), At("a/./")));
  EXPECT_EQ(List() + "|" + Read("g") + Read("d/e/f"), "a d g|topdeep");
}

TEST_P(FilesystemTest, DeletesOneThingOfTheRightKind) {
  Populate();
  Expect(TL_FAILED_PRECONDITION, TL_DeleteFile(At("d")));
  Expect(TL_FAILED_PRECONDITION, TL_DeleteDir(At("g")));
  Expect(TL_FAILED_PRECONDITION, TL_DeleteDir(At("d/e")));
  EXPECT_OK(TL_DeleteFile(At("d/e/f")));
  EXPECT_INVALID(TL_DeleteDir(At("d/e/.")));
  EXPECT_OK(TL_DeleteDir(At("d/e")));
  Expect(TL_NOT_FOUND, TL_DeleteDir(At("d/e")));
}

TEST_P(FilesystemTest, DeletesRecursively) {
  Populate();
  EXPECT_INVALID(TL_DeleteRecursively(At("d/e/.."), &files_, &dirs_));
  Expect(TL_NOT_FOUND, TL_DeleteRecursively(At("missing"), &files_, &dirs_));
  EXPECT_TRUE(files_ == 0 && dirs_ == 1);
  EXPECT_OK(TL_DeleteRecursively(At("d/"), &files_, &dirs_));
  EXPECT_OK(TL_DeleteRecursively(At("g"), &files_, &dirs_));
  EXPECT_TRUE(files_ == 0 && dirs_ == 0 && List().empty());
}

TEST_P(FilesystemTest, RecursiveDeleteGoesOnAndCountsWhatIsLeft) {
  Populate();
  static TL_Filesystem real;
  TL_Filesystem faulty = real = Table();
  faulty.delete_file = [](const char* path) {
    return std::string(path).back() == 'f'
               ? TL_Result{TL_PERMISSION_DENIED, "No"}
               : real.delete_file(path);
  };
  const auto left = tensorlet::DeleteRecursively({&faulty, "", folder_});
  EXPECT_EQ(left.first_error.message(), folder_ + "/d/e/f: No");
  EXPECT_TRUE(left.files == 1 && left.dirs == 3 && List() == "d");
}

TEST_P(FilesystemTest, RecursiveDeleteRemovesAnUnreadableDirectoryIfEmpty) {
  Populate();
  EXPECT_OK(TL_CreateDir(At("a")));
  TL_Filesystem faulty = Table();
  faulty.list = [](auto...) { return TL_Result{TL_PERMISSION_DENIED, "No"}; };
  const auto empty =
      tensorlet::DeleteRecursively({&faulty, "", folder_ + "/a"});
  const auto full = tensorlet::DeleteRecursively({&faulty, "", folder_ + "/d"});
  EXPECT_TRUE(empty.first_error.ok() && empty.dirs == 0 && full.dirs == 1);
  EXPECT_EQ(full.first_error.message(), folder_ + "/d: No");
  EXPECT_EQ(List(), "d g");
}

TEST_P(FilesystemTest, RefusesASizeThatNoArrayHas) {
  for (TL_FileMode mode : {TL_FILE_WRITE, TL_FILE_READ}) {
    TL_File* file = nullptr;
    size_t data = 0;
    EXPECT_OK(TL_OpenFile(At("a"), mode, &file));
    EXPECT_INVALID(TL_FileAppend(file, &data, -1));
    EXPECT_INVALID(TL_FileRead(file, 0, &data, -1, &data));
    EXPECT_OK(TL_CloseFile(file));
  }
}

TEST_P(FilesystemTest, HasAnOptionThatRefusesNonsense) {
  TL_StringList* names = nullptr;
  EXPECT_OK(TL_ListFilesystemOptions(GetParam(), &names));
  const std::string name = Joined(names);
  int64_t before = 0, after = 0;
  EXPECT_OK(TL_GetFilesystemOption(GetParam(), name.c_str(), &before));
  EXPECT_OK(TL_SetFilesystemOption(GetParam(), name.c_str(), 7));
  EXPECT_INVALID(TL_SetFilesystemOption(GetParam(), name.c_str(), -1));
  EXPECT_OK(TL_GetFilesystemOption(GetParam(), name.c_str(), &after));
  EXPECT_OK(TL_SetFilesystemOption(GetParam(), name.c_str(), before));
  EXPECT_EQ(after, 7);
  Expect(TL_NOT_FOUND, TL_SetFilesystemOption(GetParam(), "colour", 1));
}

TEST_P(FilesystemTest, RefusesNullsAndNonsense) {
  const char* missing = nullptr;
  unsigned char exists;
  EXPECT_INVALID(TL_FileStat(nullptr, &found_));
  EXPECT_INVALID(TL_FileStat(At(""), nullptr));
  EXPECT_INVALID(TL_FileStat(At(std::string(5000, 'x')), &found_));
  EXPECT_INVALID(TL_FilesExist(&missing, 1, &exists));
  EXPECT_INVALID(TL_GetChildren(At(""), nullptr));
  EXPECT_INVALID(TL_RenameFile(At(""), nullptr));
  EXPECT_INVALID(TL_DeleteRecursively(At(""), nullptr, &dirs_));
  EXPECT_INVALID(TL_FileAppend(nullptr, "", 0));
  EXPECT_INVALID(TL_GetFilesystemOption(GetParam(), nullptr, &dirs_));
  EXPECT_INVALID(Write("a", "", 3));
}

struct PosixOnlyTest : FilesystemTest {};
INSTANTIATE_TEST_SUITE_P(Scheme, PosixOnlyTest, testing::Values("file"));

TEST_P(PosixOnlyTest, RecursiveDeleteFollowsNoLink) {
  Populate();
  EXPECT_OK(TL_CreateDir(At("a")));
  for (const char* link : {"/a/link", "/link", "/slashed"}) {
    ASSERT_EQ(symlink((folder_ + "/d").c_str(), (folder_ + link).c_str()), 0);
  }
  ASSERT_EQ(symlink("nowhere", (folder_ + "/dangling").c_str()), 0);
  for (const char* name : {"a", "link", "slashed//", "dangling"})
    EXPECT_OK(TL_DeleteRecursively(At(name), &files_, &dirs_));
  EXPECT_EQ(List() + "|" + Read("d/e/f"), "d g|deep");
}

TEST_P(PosixOnlyTest, FileModeAppliesToNewFiles) {
  EXPECT_OK(TL_SetFilesystemOption("", "file_mode", 0400));
  EXPECT_OK(Write("a"));
  EXPECT_OK(TL_SetFilesystemOption("", "file_mode", 0666));
  struct stat found;
  ASSERT_EQ(stat((folder_ + "/a").c_str(), &found), 0);
  EXPECT_EQ(found.st_mode & 0777, 0400u);
}

TEST_P(PosixOnlyTest, SchemePicksTheFilesystem) {
  Populate();
  EXPECT_OK(TL_FileStat((folder_ + "/g").c_str(), &found_));
  Expect(TL_NOT_FOUND,
         TL_FileStat(("RAM://" + folder_ + "/g").c_str(), &found_));
  Expect(TL_UNIMPLEMENTED, TL_FileStat("tape://g", &found_));
  Expect(TL_UNIMPLEMENTED, TL_RenameFile(At("g"), "ram://g"));
}

}  // namespace
