# SPDX-License-Identifier: Apache-2.0
"""An exception for each status code: `tf.errors`."""

from typing import ClassVar

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """A failed operation. The first two arguments are there for TensorFlow's signature."""

    error_code: ClassVar[int] = UNKNOWN

    def __init__(self, node_def: object, op: object, message: str) -> None:
        super().__init__(node_def, op, message)
        self.node_def = node_def
        self.op = op
        self.message = message

    def __str__(self) -> str:
        return self.message


class CancelledError(OpError):
    """The operation was cancelled."""

    error_code = CANCELLED


class UnknownError(OpError):
    """An error that no other code describes."""

    error_code = UNKNOWN


class InvalidArgumentError(OpError):
    """An argument is wrong, whatever the state of the system."""

    error_code = INVALID_ARGUMENT


class DeadlineExceededError(OpError):
    """Time ran out before the operation finished."""

    error_code = DEADLINE_EXCEEDED


class NotFoundError(OpError):
    """Something that was asked for does not exist."""

    error_code = NOT_FOUND


class AlreadyExistsError(OpError):
    """Something that was to be created exists."""

    error_code = ALREADY_EXISTS


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    error_code = PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    """Memory or another resource ran out."""

    error_code = RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    """The system is not in a state to do this."""

    error_code = FAILED_PRECONDITION


class AbortedError(OpError):
    """A concurrent action ended the operation."""

    error_code = ABORTED


class OutOfRangeError(OpError):
    """The operation went past the end of its input."""

    error_code = OUT_OF_RANGE


class UnimplementedError(OpError):
    """The operation is not supported."""

    error_code = UNIMPLEMENTED


class InternalError(OpError):
    """One of tensorlet's own invariants is broken."""

    error_code = INTERNAL


class UnavailableError(OpError):
    """A service cannot be reached at present."""

    error_code = UNAVAILABLE


class DataLossError(OpError):
    """Data is lost or corrupt."""

    error_code = DATA_LOSS


class UnauthenticatedError(OpError):
    """The caller has no valid credentials."""

    error_code = UNAUTHENTICATED


_TYPES = {error_type.error_code: error_type for error_type in OpError.__subclasses__()}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return _TYPES[error_code]
