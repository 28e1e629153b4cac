// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/reduction/reduction.h"

#include <cmath>

#include "gtest/gtest.h"
#include "tensorlet/core/eager/test_runner.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

StatusOr<Tensor> Reduce(const std::string& op, const Tensor& x,
                        const Dims& axis) {
  return RunOp<RegisterReductionOps>(op, {x}, {{"axis", axis}});
}

template <typename T>
T ReduceAll(const std::string& op, std::initializer_list<T> values) {
  const Tensor x = MakeTensor({static_cast<int64_t>(values.size())}, values);
  return Values<T>(Reduce(op, x, {0}).value()).at(0);
}

TEST(ReductionTest, SumsAxesThatAreNotNeighbours) {
  const Tensor x = MakeTensor({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(Values<int32_t>(Reduce("Sum", x, {0, -1}).value()),
            (std::vector{14, 22}));
}

TEST(ReductionTest, SumKeepsSmallTerms) {
  EXPECT_EQ(ReduceAll<float>("Sum", {1 << 24, 1, 1}), (1 << 24) + 2);
}

TEST(ReductionTest, MeanOfIntegersTruncates) {
  EXPECT_EQ(ReduceAll("Mean", {-1, -2}), -1);
}

TEST(ReductionTest, NothingReducesToTheIdentity) {
  EXPECT_EQ(ReduceAll<float>("Sum", {}), 0);
  EXPECT_EQ(ReduceAll<float>("Max", {}), -INFINITY);
  EXPECT_EQ(ReduceAll<int32_t>("Min", {}), INT32_MAX);
}

TEST(ReductionTest, MeanOfNothingDoesNotTrap) {
  EXPECT_EQ(ReduceAll<int32_t>("Mean", {}), 0);
  EXPECT_TRUE(std::isnan(ReduceAll<float>("Mean", {})));
}

TEST(ReductionTest, ExtremesPropagateNan) {
  EXPECT_TRUE(std::isnan(ReduceAll<float>("Max", {1, NAN, 2})));
  EXPECT_TRUE(std::isnan(ReduceAll<float>("Min", {1, NAN, 0})));
}

TEST(ReductionTest, RefusesARepeatedAxis) {
  EXPECT_EQ(Reduce("Sum", MakeTensor({1}, {1}), {0, -1}).status().message(),
            "Axis 0 is given twice [Op:Sum]");
}

}  // namespace
}  // namespace tensorlet
