// SPDX-License-Identifier: Apache-2.0

#ifndef TENSORLET_CORE_STATUS_STATUS_H_
#define TENSORLET_CORE_STATUS_STATUS_H_

#include <optional>
#include <string>
#include <utility>

namespace tensorlet {

// The canonical codes, numbered as in TensorFlow and gRPC.
enum class Code {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// "INVALID_ARGUMENT" and so on.
const char* CodeName(Code code);

// Success, or a code and a message.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message);

  bool ok() const { return code_ == Code::kOk; }
  Code code() const { return code_; }
  const std::string& message() const { return message_; }
  std::string ToString() const;

  // An error with "SUBJECT: " before its message. Success stays as it is.
  Status About(const std::string& subject) const;

 private:
  Code code_ = Code::kOk;
  std::string message_;
};

Status InvalidArgument(std::string message);

// From a plugin's code and message, either of which may be missing or unknown.
Status ForeignStatus(int code, const char* message);

// A value, or the reason that there is none.
template <typename T>
class [[nodiscard]] StatusOr {
 public:
  StatusOr(T value) : value_(std::move(value)) {}
  StatusOr(Status error)
      : status_(error.ok()
                    ? Status(Code::kInternal, "An OK status has no value")
                    : std::move(error)) {}

  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  // These throw std::bad_optional_access unless ok().
  const T& value() const& { return value_.value(); }
  T value() && { return std::move(value_).value(); }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace tensorlet

#define TL_RETURN_IF_ERROR(expression)            \
  do {                                            \
    ::tensorlet::Status tl_status = (expression); \
    if (!tl_status.ok()) return tl_status;        \
  } while (false)

// Declares `name` as the value of a StatusOr, or returns its error.
#define TL_DECLARE_OR_RETURN(name, expression)    \
  auto name##_or = (expression);                  \
  if (!name##_or.ok()) return name##_or.status(); \
  auto name = std::move(name##_or).value()

#endif  // TENSORLET_CORE_STATUS_STATUS_H_
