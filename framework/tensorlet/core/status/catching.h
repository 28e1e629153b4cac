// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_STATUS_CATCHING_H_
#define TENSORLET_CORE_STATUS_CATCHING_H_

#include "tensorlet/core/status/status.h"

namespace tensorlet {

// A lambda that returns a Status, by reference. Unlike std::function, it cannot
// throw when it is made.
class StatusFunction {
 public:
  template <typename F>
  StatusFunction(const F& function)
      : function_(&function), call_([](const void* f) -> Status {
          return (*static_cast<const F*>(f))();
        }) {}

  Status operator()() const { return call_(function_); }

 private:
  const void* function_;
  Status (*call_)(const void*);
};

// What `body` returns, or what it throws as a Status.
Status Catching(StatusFunction body) noexcept;

}  // namespace tensorlet

#endif  // TENSORLET_CORE_STATUS_CATCHING_H_
