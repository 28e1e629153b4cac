// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EXECUTOR_FUTURE_H_
#define TENSORLET_CORE_EXECUTOR_FUTURE_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "tensorlet/core/status/status.h"
#include "tensorlet/core/tensor/tensor.h"

namespace tensorlet {

class Future;
using FuturePtr = std::shared_ptr<Future>;

// A tensor that an op has made or will make, or else that op's error.
class Future {
 public:
  explicit Future(TensorType type) : type_(type) {}
  static FuturePtr Of(Tensor tensor);

  const TensorType& type() const { return type_; }

  // Called once.
  void Set(StatusOr<Tensor> value);

  // The tensor lives as long as the future.
  StatusOr<const Tensor*> Wait() const;

  // Waits, and lets go of the future. If that was the last hold on it, the
  // result no longer shares its buffer with it.
  static StatusOr<Tensor> Take(FuturePtr& future);

 private:
  const TensorType type_;
  mutable std::mutex mutex_;
  mutable std::condition_variable ready_;
  std::optional<StatusOr<Tensor>> value_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EXECUTOR_FUTURE_H_
