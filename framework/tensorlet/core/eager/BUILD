# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "operation",
    srcs = ["operation.cc"],
    hdrs = ["operation.h"],
    deps = [
        "//tensorlet/core/device",
        "//tensorlet/core/registry",
        "//tensorlet/core/registry:op_def",
        "//tensorlet/core/status",
        "//tensorlet/core/tensor",
    ],
)

tl_cc_library(
    name = "test_runner",
    testonly = True,
    hdrs = ["test_runner.h"],
    deps = [":operation"],
)

tl_cc_test(
    name = "operation_test",
    deps = [
        ":operation",
        ":test_runner",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
