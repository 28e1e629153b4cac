// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/tensor/tensor.h"

#include "gtest/gtest.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

constexpr int64_t kHuge = int64_t{1} << 62;

TEST(DataTypeTest, NumbersMatchCppTypes) {
  for (int number : {1, 2, 3, 9, 10}) {
    const DataType dtype = DataTypeFromNumber(number).value();
    EXPECT_EQ(
        VisitDataType(dtype,
                      [](auto zero) { return DataTypeOf<decltype(zero)>(); }),
        dtype);
  }
}

TEST(DataTypeTest, RefusesOtherNumbers) {
  EXPECT_EQ(DataTypeFromNumber(7).status().message(), "7 is not a dtype");
}

TEST(ShapeTest, ScalarHasOneElement) {
  EXPECT_EQ(Shape().num_elements(), 1);
  EXPECT_EQ(Shape().ToString(), "[]");
}

TEST(ShapeTest, StridesAreRowMajor) {
  EXPECT_EQ(MakeShape({2, 3, 4}).Strides(), (Dims{12, 4, 1}));
}

TEST(ShapeTest, RefusesNegativeSizes) {
  EXPECT_EQ(Shape::Create({2, -1}).status().message(),
            "Shape [2,-1] has a negative size");
}

TEST(ShapeTest, RefusesOverflowEvenWhenEmpty) {
  EXPECT_FALSE(Shape::Create({kHuge, 2}).ok());
  EXPECT_FALSE(Shape::Create({0, kHuge, 2}).ok());
}

TEST(ShapeTest, NegativeAxesCountFromTheEnd) {
  const Shape shape = MakeShape({2, 3});
  EXPECT_EQ(shape.CanonicalAxis(-2).value(), 0);
  EXPECT_FALSE(shape.CanonicalAxis(-3).ok());
  EXPECT_FALSE(shape.CanonicalAxis(2).ok());
}

TEST(TensorTest, CountsBytes) {
  EXPECT_EQ(MakeTensor<double>({3}, {1, 2, 3}).num_bytes(), 24u);
  EXPECT_EQ(MakeTensor<double>({3, 0}, {}).num_bytes(), 0u);
}

TEST(TensorTest, ReshapingSharesTheBuffer) {
  const Tensor tensor = MakeTensor<float>({4}, {1, 2, 3, 4});
  EXPECT_EQ(tensor.Reshaped(MakeShape({2, 2})).value().data<float>(),
            tensor.data<float>());
  EXPECT_EQ(tensor.Reshaped(MakeShape({3})).status().message(),
            "Cannot reshape [4] to [3]");
}

TEST(TensorTest, TooManyBytesExhaustMemory) {
  EXPECT_EQ(
      Tensor::Allocate(DataType::kInt64, MakeShape({kHuge})).status().code(),
      Code::kResourceExhausted);
}

}  // namespace
}  // namespace tensorlet
