// SPDX-License-Identifier: Apache-2.0

#include "tensorlet/core/status/status.h"

#include <iterator>

namespace tensorlet {

const char* CodeName(Code code) {
  static constexpr const char* kNames[] = {"OK",
                                           "CANCELLED",
                                           "UNKNOWN",
                                           "INVALID_ARGUMENT",
                                           "DEADLINE_EXCEEDED",
                                           "NOT_FOUND",
                                           "ALREADY_EXISTS",
                                           "PERMISSION_DENIED",
                                           "RESOURCE_EXHAUSTED",
                                           "FAILED_PRECONDITION",
                                           "ABORTED",
                                           "OUT_OF_RANGE",
                                           "UNIMPLEMENTED",
                                           "INTERNAL",
                                           "UNAVAILABLE",
                                           "DATA_LOSS",
                                           "UNAUTHENTICATED"};
  const auto index = static_cast<size_t>(code);
  return index < std::size(kNames) ? kNames[index] : "UNKNOWN";
}

Status::Status(Code code, std::string message)
    : code_(code), message_(std::move(message)) {}

std::string Status::ToString() const {
  return ok() ? CodeName(code_) : CodeName(code_) + (": " + message_);
}

Status Status::About(const std::string& subject) const {
  return ok() ? *this : Status(code_, subject + ": " + message_);
}

Status ForeignStatus(int number, const char* message) {
  if (number == 0) return Status();
  const bool known = number > 0 && Code{number} <= Code::kUnauthenticated;
  const Code code = known ? Code{number} : Code::kUnknown;
  return Status(code, message ? message : CodeName(code));
}

Status InvalidArgument(std::string message) {
  return Status(Code::kInvalidArgument, std::move(message));
}

}  // namespace tensorlet
