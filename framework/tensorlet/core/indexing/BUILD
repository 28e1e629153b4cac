# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "broadcast",
    srcs = ["broadcast.cc"],
    hdrs = ["broadcast.h"],
    deps = [
        "//tensorlet/core/status",
        "//tensorlet/core/tensor:shape",
    ],
)

tl_cc_library(
    name = "cursor",
    srcs = ["cursor.cc"],
    hdrs = ["cursor.h"],
    deps = ["//tensorlet/core/tensor:shape"],
)

tl_cc_test(
    name = "indexing_test",
    deps = [
        ":broadcast",
        ":cursor",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
