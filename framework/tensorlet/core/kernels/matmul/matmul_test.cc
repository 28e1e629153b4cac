// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/matmul/matmul.h"

#include "gtest/gtest.h"
#include "tensorlet/core/eager/test_runner.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

StatusOr<Tensor> MatMul(const Tensor& a, const Tensor& b,
                        const Attrs& attrs = {}) {
  return RunOp<RegisterMatMulOp>("MatMul", {a, b}, attrs);
}

Tensor TwoByThree() { return MakeTensor({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(MatMulTest, MultipliesRowsByColumns) {
  const Tensor product =
      MatMul(TwoByThree(), MakeTensor({3, 1}, {1, 10, 100})).value();
  EXPECT_EQ(product.shape().dims(), (Dims{2, 1}));
  EXPECT_EQ(Values<int32_t>(product), (std::vector{321, 654}));
}

TEST(MatMulTest, TransposesAnInput) {
  EXPECT_EQ(
      Values<int32_t>(
          MatMul(TwoByThree(), TwoByThree(), {{"transpose_b", true}}).value()),
      (std::vector{14, 32, 32, 77}));
}

TEST(MatMulTest, BroadcastsTheBatch) {
  const Tensor product =
      MatMul(MakeTensor({2, 1, 2}, {1, 0, 0, 2}), TwoByThree()).value();
  EXPECT_EQ(product.shape().dims(), (Dims{2, 1, 3}));
  EXPECT_EQ(Values<int32_t>(product), (std::vector{1, 2, 3, 8, 10, 12}));
}

TEST(MatMulTest, EmptyInnerAxisGivesZeros) {
  EXPECT_EQ(Values<float>(MatMul(MakeTensor<float>({2, 0}, {}),
                                 MakeTensor<float>({0, 1}, {}))
                              .value()),
            (std::vector<float>{0, 0}));
}

TEST(MatMulTest, RefusesSizesThatDiffer) {
  EXPECT_EQ(MatMul(TwoByThree(), TwoByThree()).status().message(),
            "Matrix size-incompatible: [2,3] and [2,3] [Op:MatMul]");
}

TEST(MatMulTest, RefusesAVector) {
  EXPECT_EQ(MatMul(TwoByThree(), MakeTensor({3}, {1, 2, 3})).status().code(),
            Code::kInvalidArgument);
}

}  // namespace
}  // namespace tensorlet
