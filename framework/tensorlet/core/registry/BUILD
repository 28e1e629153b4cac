# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = ["kernel.h"],
    deps = [
        ":op_def",
        "//tensorlet/core/status",
        "//tensorlet/core/tensor",
    ],
)

tl_cc_library(
    name = "op_def",
    hdrs = ["op_def.h"],
    deps = ["//tensorlet/core/tensor:dtype"],
)

tl_cc_library(
    name = "registry",
    srcs = ["registry.cc"],
    hdrs = ["registry.h"],
    deps = [
        ":kernel",
        ":op_def",
        "//tensorlet/core/status",
    ],
)

tl_cc_test(
    name = "registry_test",
    deps = [":registry"],
)
