// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/status/status.h"

#include <memory>
#include <set>

#include "gtest/gtest.h"

namespace tensorlet {
namespace {

StatusOr<int> Half(int n) {
  if (n % 2 != 0) return InvalidArgument(std::to_string(n) + " is odd");
  return n / 2;
}

StatusOr<int> Quarter(int n) {
  TL_DECLARE_OR_RETURN(half, Half(n));
  return Half(half);
}

TEST(StatusTest, IsOkByDefault) { EXPECT_EQ(Status().ToString(), "OK"); }

TEST(StatusTest, KeepsCodeAndMessage) {
  const Status status(Code::kDataLoss, "torn page");
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(status.ToString(), "DATA_LOSS: torn page");
}

TEST(StatusTest, SeventeenCodesHaveDistinctNames) {
  std::set<std::string> names;
  for (int code = 0; code < 17; ++code) names.insert(CodeName(Code{code}));
  EXPECT_EQ(names.size(), 17u);
  EXPECT_STREQ(CodeName(Code::kUnauthenticated), "UNAUTHENTICATED");
}

TEST(StatusTest, CodeOutOfRangeIsNamedUnknown) {
  EXPECT_STREQ(CodeName(Code{17}), "UNKNOWN");
  EXPECT_STREQ(CodeName(Code{-1}), "UNKNOWN");
}

TEST(StatusTest, ReturnIfErrorStopsAtTheFirstError) {
  const auto run = []() -> Status {
    TL_RETURN_IF_ERROR(Status());
    TL_RETURN_IF_ERROR(InvalidArgument("first"));
    return InvalidArgument("second");
  };
  EXPECT_EQ(run().message(), "first");
}

TEST(StatusOrTest, PassesOnValuesAndErrors) {
  EXPECT_EQ(Quarter(12).value(), 3);
  EXPECT_EQ(Quarter(7).status().message(), "7 is odd");
  EXPECT_EQ(Quarter(6).status().message(), "3 is odd");
}

TEST(StatusOrTest, HoldsMoveOnlyValues) {
  StatusOr<std::unique_ptr<int>> pointer = std::make_unique<int>(4);
  EXPECT_EQ(*std::move(pointer).value(), 4);
}

TEST(StatusOrTest, OkWithoutValueIsAnInternalError) {
  EXPECT_EQ(StatusOr<int>(Status()).status().code(), Code::kInternal);
}

}  // namespace
}  // namespace tensorlet
