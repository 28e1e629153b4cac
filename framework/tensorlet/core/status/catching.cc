// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/status/catching.h"

#include <exception>
#include <new>

namespace tensorlet {

Status Catching(StatusFunction body) noexcept {
  try {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return Status(Code::kInternal, error.what());
    } catch (...) {
      return Status(Code::kUnknown, "Unknown exception");
    }
  } catch (...) {
    // Short enough for a string to hold without allocating.
    return Status(Code::kResourceExhausted, "Out of memory");
  }
}

}  // namespace tensorlet
