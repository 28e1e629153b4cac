# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "reduction",
    srcs = ["reduction.cc"],
    hdrs = ["reduction.h"],
    deps = [
        "//tensorlet/core/indexing:broadcast",
        "//tensorlet/core/indexing:cursor",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)

tl_cc_test(
    name = "reduction_test",
    deps = [
        ":reduction",
        "//tensorlet/core/eager:test_runner",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
