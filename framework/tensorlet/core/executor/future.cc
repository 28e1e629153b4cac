// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/executor/future.h"

#include <utility>

namespace tensorlet {

FuturePtr Future::Of(Tensor tensor) {
  auto future = std::make_shared<Future>(tensor.type());
  future->Set(std::move(tensor));
  return future;
}

void Future::Set(StatusOr<Tensor> value) {
  const std::lock_guard lock(mutex_);
  value_.emplace(std::move(value));
  ready_.notify_all();
}

StatusOr<const Tensor*> Future::Wait() const {
  std::unique_lock lock(mutex_);
  ready_.wait(lock, [&] { return value_.has_value(); });
  if (!value_->ok()) return value_->status();
  return &value_->value();
}

StatusOr<Tensor> Future::Take(FuturePtr& future) {
  const FuturePtr held = std::move(future);
  TL_DECLARE_OR_RETURN(tensor, held->Wait());
  return *tensor;
}

}  // namespace tensorlet
