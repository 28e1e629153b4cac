// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/kernels/array/array.h"

#include "gtest/gtest.h"
#include "tensorlet/core/eager/test_runner.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

StatusOr<Tensor> OnMatrix(const std::string& op, const std::string& attr,
                          const Dims& value) {
  return RunOp<RegisterArrayOps>(op, {MakeTensor({2, 3}, {1, 2, 3, 4, 5, 6})},
                                 {{attr, value}});
}

TEST(ArrayTest, ReshapeInfersOneSize) {
  EXPECT_EQ(OnMatrix("Reshape", "shape", {-1, 2}).value().shape().dims(),
            (Dims{3, 2}));
}

TEST(ArrayTest, ReshapeRefusesWhatItCannotInfer) {
  for (const Dims& dims : {Dims{-1, -1}, Dims{-1, 4}, Dims{-1, 0}, Dims{5}}) {
    EXPECT_EQ(
        OnMatrix("Reshape", "shape", dims).status().message(),
        "Cannot reshape [2,3] to " + DimsToString(dims) + " [Op:Reshape]");
  }
}

TEST(ArrayTest, Transposes) {
  EXPECT_EQ(Values<int32_t>(OnMatrix("Transpose", "perm", {1, 0}).value()),
            (std::vector{1, 4, 2, 5, 3, 6}));
}

TEST(ArrayTest, TransposeNeedsAPermutation) {
  for (const Dims& perm : {Dims{0}, Dims{0, 0}, Dims{0, 2}, Dims{0, 1, 2}}) {
    EXPECT_EQ(OnMatrix("Transpose", "perm", perm).status().code(),
              Code::kInvalidArgument);
  }
}

TEST(ArrayTest, BroadcastToNeverShrinks) {
  EXPECT_EQ(OnMatrix("BroadcastTo", "shape", {1, 3}).status().message(),
            "Cannot broadcast [2,3] to [1,3] [Op:BroadcastTo]");
}

}  // namespace
}  // namespace tensorlet
