// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/executor/executor.h"

#include <utility>

#include "tensorlet/core/status/catching.h"

namespace tensorlet {

Executor::Executor(bool is_async) {
  if (is_async) thread_ = std::thread(&Executor::Work, this);
}

Executor::~Executor() {
  if (!is_async()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

StatusOr<std::vector<FuturePtr>> Executor::Run(const Registry& registry,
                                               const Operation& operation,
                                               std::vector<FuturePtr> inputs) {
  std::vector<TensorType> types;
  for (const FuturePtr& input : inputs) types.push_back(input->type());
  TL_DECLARE_OR_RETURN(invocation, operation.Prepare(registry, types));
  std::vector<FuturePtr> outputs;
  for (DataType dtype : invocation.output_dtypes) {
    outputs.push_back(
        std::make_shared<Future>(TensorType{dtype, invocation.device}));
  }
  Node node{std::move(invocation), std::move(inputs), outputs};
  if (is_async()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return pending_.size() < kMaxPending; });
    pending_.push_back(std::move(node));
    changed_.notify_all();
  } else {
    TL_RETURN_IF_ERROR(node.Run());
  }
  return outputs;
}

Status Executor::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return pending_.empty(); });
  return error_;
}

void Executor::ClearError() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return pending_.empty(); });
  error_ = Status();
}

// Sets every output, or fails and sets none.
Status Executor::Node::Run() {
  return Catching([&]() -> Status {
    std::vector<Tensor> values;
    for (FuturePtr& input : inputs) {
      TL_DECLARE_OR_RETURN(value, Future::Take(input));
      values.push_back(std::move(value));
    }
    TL_DECLARE_OR_RETURN(results, invocation.Run(std::move(values)));
    for (size_t i = 0; i < outputs.size(); ++i)
      outputs[i]->Set(std::move(results[i]));
    return Status();
  });
}

void Executor::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !pending_.empty(); });
    if (pending_.empty()) return;
    Node& node = pending_.front();
    if (error_.ok()) {
      lock.unlock();
      Status status = node.Run();
      lock.lock();
      error_ = std::move(status);
    }
    if (!error_.ok()) {
      // Copying the message may itself run out of memory.
      for (const FuturePtr& output : node.outputs)
        output->Set(Catching([&] { return error_; }));
    }
    pending_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace tensorlet
