# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "future",
    srcs = ["future.cc"],
    hdrs = ["future.h"],
    deps = [
        "//tensorlet/core/status",
        "//tensorlet/core/tensor",
    ],
)

tl_cc_library(
    name = "executor",
    srcs = ["executor.cc"],
    hdrs = ["executor.h"],
    linkopts = ["-pthread"],
    deps = [
        ":future",
        "//tensorlet/core/eager:operation",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
        "//tensorlet/core/status:catching",
    ],
)

tl_cc_test(
    name = "executor_test",
    deps = [
        ":executor",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
