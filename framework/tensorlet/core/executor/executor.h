// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_EXECUTOR_EXECUTOR_H_
#define TENSORLET_CORE_EXECUTOR_EXECUTOR_H_

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "tensorlet/core/eager/operation.h"
#include "tensorlet/core/executor/future.h"
#include "tensorlet/core/registry/registry.h"
#include "tensorlet/core/status/status.h"

namespace tensorlet {

// Runs ops in the order given: in the caller's thread, or if it is asynchronous
// in its own. There, an error skips every later op until it is cleared.
class Executor {
 public:
  // Past this many pending ops, Run waits for room.
  static constexpr size_t kMaxPending = 1024;

  explicit Executor(bool is_async);
  // Lets the pending ops finish.
  ~Executor();

  bool is_async() const { return thread_.joinable(); }

  // Fails if Operation::Prepare does, or if a synchronous kernel does.
  StatusOr<std::vector<FuturePtr>> Run(const Registry& registry,
                                       const Operation& operation,
                                       std::vector<FuturePtr> inputs);

  // Both wait until no op is pending. Wait gives the error.
  Status Wait();
  void ClearError();

 private:
  struct Node {
    Status Run();

    Invocation invocation;
    std::vector<FuturePtr> inputs, outputs;
  };

  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Node> pending_;  // The first may be running.
  Status error_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace tensorlet

#endif  // TENSORLET_CORE_EXECUTOR_EXECUTOR_H_
