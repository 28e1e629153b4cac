// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/executor/executor.h"

#include <stdexcept>

#include "gtest/gtest.h"
#include "tensorlet/core/tensor/test_tensors.h"

namespace tensorlet {
namespace {

// While a test holds this, no kernel starts.
std::mutex gate;

// Adds one. It fails for a negative number, and throws for 13.
Status Next(KernelContext& context) {
  const std::lock_guard lock(gate);
  const int32_t x = *context.input(0).data<int32_t>();
  if (x < 0) return Status(Code::kOutOfRange, "Negative");
  if (x == 13) throw std::runtime_error("Unlucky");
  TL_DECLARE_OR_RETURN(
      out, context.ForwardOrAllocateOutput(DataType::kInt32, Shape()));
  *static_cast<int32_t*>(out) = x + 1;
  return Status();
}

FuturePtr Number(int32_t x) { return Future::Of(MakeTensor<int32_t>({}, {x})); }

const int32_t* Data(const FuturePtr& x) {
  return x->Wait().value()->data<int32_t>();
}

StatusOr<FuturePtr> Increment(Executor& executor, FuturePtr x) {
  static const OpDef def = {"Next", {{"x"}}};
  Registry registry;
  TL_RETURN_IF_ERROR(registry.AddOp(def, {{DataType::kInt32, Next}}));
  std::vector<FuturePtr> inputs;
  inputs.push_back(std::move(x));
  TL_DECLARE_OR_RETURN(
      outputs, executor.Run(registry, Operation(def), std::move(inputs)));
  return outputs[0];
}

struct EitherExecutor : testing::TestWithParam<bool> {
  Executor executor{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(IsAsync, EitherExecutor, testing::Bool());

TEST_P(EitherExecutor, RunsMoreOpsThanItsQueueHolds) {
  FuturePtr x = Number(100);
  for (size_t i = 0; i < 2 * Executor::kMaxPending; ++i)
    x = Increment(executor, x).value();
  EXPECT_EQ(*Data(x), 100 + 2 * Executor::kMaxPending);
}

TEST_P(EitherExecutor, ReusesABufferThatNothingElseHolds) {
  FuturePtr x = Number(1);
  const int32_t* buffer = Data(x);
  const FuturePtr y = Increment(executor, std::move(x)).value();
  EXPECT_EQ(Data(y), buffer);
  EXPECT_EQ(*Data(y), 2);
}

TEST_P(EitherExecutor, LeavesAHeldInputAlone) {
  const FuturePtr x = Number(1);
  EXPECT_EQ(*Data(Increment(executor, x).value()), 2);
  EXPECT_EQ(*Data(x), 1);
}

TEST_P(EitherExecutor, LeavesABufferThatAnotherTensorSharesAlone) {
  const Tensor x = MakeTensor<int32_t>({}, {1});
  EXPECT_EQ(*Data(Increment(executor, Future::Of(x)).value()), 2);
  EXPECT_EQ(*x.data<int32_t>(), 1);
}

TEST_P(EitherExecutor, RefusesAWrongDtypeAtOnce) {
  const FuturePtr x = Future::Of(MakeTensor<bool>({}, {true}));
  EXPECT_EQ(Increment(executor, x).status().code(), Code::kInvalidArgument);
  EXPECT_TRUE(executor.Wait().ok());
}

TEST_P(EitherExecutor, WaitsForAnotherExecutorsOutput) {
  Executor other(true);
  const FuturePtr x = Increment(other, Number(1)).value();
  EXPECT_EQ(*Data(Increment(executor, x).value()), 3);
}

TEST(SyncExecutor, GivesAnErrorAtOnceAndGoesOn) {
  Executor executor(false);
  EXPECT_EQ(Increment(executor, Number(-1)).status().code(), Code::kOutOfRange);
  EXPECT_EQ(*Data(Increment(executor, Number(1)).value()), 2);
}

TEST(AsyncExecutor, ReturnsBeforeTheKernelRunsAndReusesADroppedOutput) {
  Executor executor(true);
  FuturePtr x = Number(1);
  const int32_t* buffer = Data(x);
  {
    const std::lock_guard closed(gate);
    for (int i = 0; i < 3; ++i) x = Increment(executor, std::move(x)).value();
  }
  EXPECT_EQ(Data(x), buffer);
  EXPECT_EQ(*Data(x), 4);
}

TEST(AsyncExecutor, ErrorSurfacesAtEveryWaitUntilItIsCleared) {
  Executor executor(true);
  const FuturePtr before = Increment(executor, Number(1)).value();
  const FuturePtr failed = Increment(executor, Number(-1)).value();
  const FuturePtr skipped = Increment(executor, Number(1)).value();
  EXPECT_EQ(executor.Wait().message(), "Negative [Op:Next]");
  EXPECT_EQ(executor.Wait().code(), Code::kOutOfRange);
  executor.ClearError();
  EXPECT_EQ(*Data(Increment(executor, before).value()), 3);
  EXPECT_TRUE(executor.Wait().ok());
  EXPECT_EQ(failed->Wait().status().code(), Code::kOutOfRange);
  EXPECT_EQ(skipped->Wait().status().code(), Code::kOutOfRange);
}

TEST(AsyncExecutor, ExceptionBecomesAnError) {
  Executor executor(true);
  const FuturePtr x = Increment(executor, Number(13)).value();
  EXPECT_EQ(x->Wait().status().ToString(), "INTERNAL: Unlucky");
}

TEST(AsyncExecutor, FinishesItsOpsWhenDestroyed) {
  FuturePtr x = Number(20);
  {
    Executor executor(true);
    const std::lock_guard closed(gate);
    for (int i = 0; i < 5; ++i) x = Increment(executor, x).value();
  }
  EXPECT_EQ(*Data(x), 25);
}

}  // namespace
}  // namespace tensorlet
