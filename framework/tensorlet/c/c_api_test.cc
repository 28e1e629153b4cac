// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/c/c_api.h"

#include <vector>

#include "gtest/gtest.h"

extern "C" TL_Status* SquareInC(double* value);

namespace {

TL_Code Code(TL_Status* status) {
  const TL_Code code = TL_GetCode(status);
  TL_DeleteStatus(status);
  return code;
}

#define EXPECT_INVALID(call) EXPECT_EQ(Code(call), TL_INVALID_ARGUMENT)

constexpr int64_t kDims[] = {2, 2};
constexpr float kData[] = {1, 2, 3, 4};
constexpr int64_t kAxis[] = {0};

class CApiTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(
        Code(TL_NewTensor(TL_FLOAT, kDims, 2, kData, sizeof kData, &matrix_)),
        TL_OK);
    ASSERT_EQ(Code(TL_NewOp("Sum", &sum_)), TL_OK);
    ASSERT_EQ(Code(TL_OpSetAttrIntList(sum_, "axis", kAxis, 1)), TL_OK);
  }

  void TearDown() override {
    TL_DeleteTensor(matrix_);
    TL_DeleteTensor(out_);
    TL_DeleteOp(sum_);
    TL_DeleteOp(other_);
  }

  TL_Tensor* matrix_ = nullptr;
  TL_Tensor* out_ = nullptr;
  TL_Op* sum_ = nullptr;
  TL_Op* other_ = nullptr;
};

TEST_F(CApiTest, WorksFromC) {
  double value = 3;
  ASSERT_EQ(Code(SquareInC(&value)), TL_OK);
  EXPECT_EQ(value, 9);
}

TEST_F(CApiTest, NullStatusIsSuccess) {
  EXPECT_EQ(TL_GetCode(nullptr), TL_OK);
  EXPECT_STREQ(TL_Message(nullptr), "");
}

TEST_F(CApiTest, ExecutesWithAttributes) {
  ASSERT_EQ(Code(TL_OpSetAttrBool(sum_, "keep_dims", 1)), TL_OK);
  ASSERT_EQ(Code(TL_Execute(sum_, &matrix_, 1, &out_, 1)), TL_OK);
  TL_DataType dtype;
  const int64_t* dims;
  int rank;
  ASSERT_EQ(Code(TL_TensorDescribe(out_, &dtype, &dims, &rank)), TL_OK);
  EXPECT_EQ(dtype, TL_FLOAT);
  EXPECT_EQ(std::vector(dims, dims + rank), (std::vector<int64_t>{1, 2}));
  std::vector<float> values(2);
  ASSERT_EQ(Code(TL_TensorRead(out_, values.data(), 8)), TL_OK);
  EXPECT_EQ(values, (std::vector<float>{4, 6}));
}

TEST_F(CApiTest, UnknownOpIsNotFound) {
  TL_Status* status = TL_NewOp("Nothing", &other_);
  EXPECT_STREQ(TL_Message(status), "Op Nothing is not registered");
  EXPECT_EQ(Code(status), TL_NOT_FOUND);
  EXPECT_EQ(other_, nullptr);
}

TEST_F(CApiTest, EmptyTensorNeedsNoData) {
  const int64_t dims[] = {0};
  ASSERT_EQ(Code(TL_NewTensor(TL_INT32, dims, 1, nullptr, 0, &out_)), TL_OK);
  EXPECT_EQ(Code(TL_TensorRead(out_, nullptr, 0)), TL_OK);
}

TEST_F(CApiTest, NewTensorRefusesNulls) {
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, nullptr, 2, kData, 16, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, kDims, 2, nullptr, 16, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, kDims, 2, kData, 16, nullptr));
}

TEST_F(CApiTest, NewTensorRefusesMalformedArguments) {
  const int64_t negative[] = {-4};
  const int64_t wraps_to_no_bytes[] = {int64_t{1} << 62};
  const unsigned char two = 2;
  EXPECT_INVALID(TL_NewTensor(99, kDims, 2, kData, 16, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, kDims, -1, kData, 16, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, kDims, 2, kData, 12, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, negative, 1, kData, 16, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_FLOAT, wraps_to_no_bytes, 1, kData, 0, &out_));
  EXPECT_INVALID(TL_NewTensor(TL_BOOL, nullptr, 0, &two, 1, &out_));
  EXPECT_EQ(out_, nullptr);
}

TEST_F(CApiTest, ReadingRefusesBadArguments) {
  float data[4];
  TL_DataType dtype;
  const int64_t* dims;
  int rank;
  EXPECT_INVALID(TL_TensorRead(nullptr, data, 16));
  EXPECT_INVALID(TL_TensorRead(matrix_, nullptr, 16));
  EXPECT_INVALID(TL_TensorRead(matrix_, data, 8));
  EXPECT_INVALID(TL_TensorDescribe(nullptr, &dtype, &dims, &rank));
  EXPECT_INVALID(TL_TensorDescribe(matrix_, &dtype, nullptr, &rank));
}

TEST_F(CApiTest, OpsRefuseBadArguments) {
  EXPECT_INVALID(TL_NewOp(nullptr, &other_));
  EXPECT_INVALID(TL_NewOp("Sum", nullptr));
  EXPECT_INVALID(TL_OpSetAttrBool(nullptr, "keep_dims", 1));
  EXPECT_INVALID(TL_OpSetAttrBool(sum_, nullptr, 1));
  EXPECT_INVALID(TL_OpSetAttrIntList(sum_, "axis", nullptr, 1));
  EXPECT_INVALID(TL_OpSetAttrIntList(sum_, "axis", kAxis, -1));
  ASSERT_EQ(Code(TL_NewOp("Cast", &other_)), TL_OK);
  EXPECT_INVALID(TL_OpSetAttrType(other_, "DstT", 99));
}

TEST_F(CApiTest, ExecuteRefusesBadArguments) {
  const TL_Tensor* missing = nullptr;
  EXPECT_INVALID(TL_Execute(nullptr, &matrix_, 1, &out_, 1));
  EXPECT_INVALID(TL_Execute(sum_, nullptr, 1, &out_, 1));
  EXPECT_INVALID(TL_Execute(sum_, &missing, 1, &out_, 1));
  EXPECT_INVALID(TL_Execute(sum_, &matrix_, -1, &out_, 1));
  EXPECT_INVALID(TL_Execute(sum_, &matrix_, 1, nullptr, 1));
  EXPECT_INVALID(TL_Execute(sum_, &matrix_, 1, &out_, 0));
  EXPECT_EQ(out_, nullptr);
}

}  // namespace
