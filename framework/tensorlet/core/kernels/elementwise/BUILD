# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "binary",
    srcs = ["binary.cc"],
    hdrs = ["binary.h"],
    deps = [
        "//tensorlet/core/indexing:broadcast",
        "//tensorlet/core/indexing:cursor",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)

tl_cc_library(
    name = "unary",
    srcs = ["unary.cc"],
    hdrs = ["unary.h"],
    deps = [
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)

tl_cc_test(
    name = "elementwise_test",
    deps = [
        ":binary",
        ":unary",
        "//tensorlet/core/eager:test_runner",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
