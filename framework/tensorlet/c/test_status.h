// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_C_TEST_STATUS_H_
#define TENSORLET_C_TEST_STATUS_H_

#include <string>

#include "gtest/gtest.h"
#include "tensorlet/c/c_api.h"

// Deletes the status. A function, since each use of a googletest macro is slow
// to compile.
inline void Expect(TL_Code code, TL_Status* status,
                   const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
  if (TL_GetCode(status) != code) {
    ADD_FAILURE_AT(file, line)
        << "Expected code " << code << ", but got " << TL_GetCode(status)
        << ": " << TL_Message(status);
  }
  TL_DeleteStatus(status);
}

#define EXPECT_OK(call) Expect(TL_OK, call)
#define EXPECT_INVALID(call) Expect(TL_INVALID_ARGUMENT, call)

// Deletes the list.
inline std::string Joined(TL_StringList* list) {
  const char* const* items = nullptr;
  int count = 0;
  EXPECT_OK(TL_StringListItems(list, &items, &count));
  std::string text;
  for (int i = 0; i < count; ++i) (text += i ? " " : "") += items[i];
  TL_DeleteStringList(list);
  return text;
}

#endif  // TENSORLET_C_TEST_STATUS_H_
