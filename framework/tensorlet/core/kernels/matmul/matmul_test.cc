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

// Small integers, whose sums are exact in any order and any dtype.
template <typename T>
Tensor Pattern(int64_t rows, int64_t columns) {
  Tensor x =
      Tensor::Allocate(DataTypeOf<T>(), MakeShape({rows, columns})).value();
  for (int64_t i = 0; i < x.size(); ++i)
    x.mutable_data<T>()[i] = i * i % 13 - 6;
  return x;
}

template <typename T>
int64_t CountWrong(int64_t m, int64_t depth, int64_t n, bool transpose) {
  const Tensor a = transpose ? Pattern<T>(depth, m) : Pattern<T>(m, depth);
  const Tensor b = transpose ? Pattern<T>(n, depth) : Pattern<T>(depth, n);
  const Tensor c =
      MatMul(a, b, {{"transpose_a", transpose}, {"transpose_b", transpose}})
          .value();
  const T *x = a.data<T>(), *y = b.data<T>();
  int64_t wrong = 0;
  for (int64_t at = 0; at < m * n; ++at) {
    const int64_t i = at / n, j = at % n;
    T sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += transpose ? x[k * m + i] * y[j * depth + k]
                       : x[i * depth + k] * y[k * n + j];
    }
    wrong += sum != c.data<T>()[at];
  }
  return wrong;
}

// These sizes leave a part of a tile, of a panel and of a block, and the last
// takes two threads.
TEST(MatMulTest, AgreesWithTheDefinitionAtAwkwardSizes) {
  for (bool transpose : {false, true}) {
    EXPECT_EQ(CountWrong<int32_t>(7, 5, 17, transpose), 0);
    EXPECT_EQ(CountWrong<int64_t>(1, 257, 8, transpose), 0);
    EXPECT_EQ(CountWrong<double>(12, 256, 129, transpose), 0);
    EXPECT_EQ(CountWrong<float>(121, 263, 275, transpose), 0);
  }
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
