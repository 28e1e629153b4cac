// SPDX-License-Identifier: Apache-2.0

#include <memory>
#include <utility>

#include "tensorlet/c/internal.h"
#include "tensorlet/core/executor/executor.h"

struct TL_Executor {
  tl::Executor executor;
};

namespace {

tl::Status Run(TL_Executor* executor, const tl::Operation& operation,
               std::vector<tl::FuturePtr> inputs, TL_Tensor** outputs,
               int num_outputs) {
  TL_REQUIRE(executor != nullptr);
  TL_REQUIRE(outputs != nullptr);
  const tl::OpDef& def = operation.def();
  if (static_cast<size_t>(num_outputs) != def.outputs.size()) {
    return tl::InvalidArgument("Expected num_outputs to be " +
                               std::to_string(def.outputs.size()) +
                               " [Op:" + def.name + "]");
  }
  TL_DECLARE_OR_RETURN(
      results, executor->executor.Run(CurrentRuntime().registry, operation,
                                      std::move(inputs)));

  // Hand over every output or none.
  std::vector<std::unique_ptr<TL_Tensor>> handles;
  for (tl::FuturePtr& result : results) {
    handles.push_back(
        std::make_unique<TL_Tensor>(TL_Tensor{std::move(result)}));
  }
  for (auto& handle : handles) *outputs++ = handle.release();
  return tl::Status();
}

}  // namespace

TL_Status* TL_NewExecutor(unsigned char is_async, TL_Executor** executor) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(executor != nullptr);
    *executor = new TL_Executor{tl::Executor(is_async != 0)};
    return tl::Status();
  });
}

void TL_DeleteExecutor(TL_Executor* executor) { delete executor; }

TL_Status* TL_ExecutorIsAsync(const TL_Executor* executor,
                              unsigned char* is_async) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(executor && is_async);
    *is_async = executor->executor.is_async();
    return tl::Status();
  });
}

TL_Status* TL_ExecutorWaitForAllPendingNodes(TL_Executor* executor) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(executor != nullptr);
    return executor->executor.Wait();
  });
}

TL_Status* TL_ExecutorClearError(TL_Executor* executor) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(executor != nullptr);
    executor->executor.ClearError();
    return tl::Status();
  });
}

TL_Status* TL_ExecuteOn(TL_Executor* executor, const TL_Op* op,
                        const TL_Tensor* const* inputs, int num_inputs,
                        TL_Tensor** outputs, int num_outputs) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op != nullptr);
    TL_REQUIRE(num_inputs >= 0);
    TL_REQUIRE(inputs != nullptr || num_inputs == 0);
    std::vector<tl::FuturePtr> futures;
    for (int i = 0; i < num_inputs; ++i) {
      TL_REQUIRE(inputs[i] != nullptr);
      futures.push_back(inputs[i]->future);
    }
    return Run(executor, op->operation, std::move(futures), outputs,
               num_outputs);
  });
}

TL_Status* TL_Execute(const TL_Op* op, const TL_Tensor* const* inputs,
                      int num_inputs, TL_Tensor** outputs, int num_outputs) {
  TL_Executor synchronous{tl::Executor(false)};  // Cannot throw.
  return TL_ExecuteOn(&synchronous, op, inputs, num_inputs, outputs,
                      num_outputs);
}

TL_Status* TL_OpAddInput(TL_Op* op, const TL_Tensor* input) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op && input);
    op->inputs.push_back(input->future);
    return tl::Status();
  });
}

TL_Status* TL_OpRun(TL_Executor* executor, TL_Op* op, TL_Tensor** outputs,
                    int num_outputs) {
  return Guard([&]() -> tl::Status {
    TL_REQUIRE(op != nullptr);
    return Run(executor, op->operation, std::exchange(op->inputs, {}), outputs,
               num_outputs);
  });
}
