# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "dtype",
    srcs = ["dtype.cc"],
    hdrs = ["dtype.h"],
    deps = ["//tensorlet/core/status"],
)

tl_cc_library(
    name = "shape",
    srcs = ["shape.cc"],
    hdrs = ["shape.h"],
    deps = ["//tensorlet/core/status"],
)

tl_cc_library(
    name = "tensor",
    srcs = ["tensor.cc"],
    hdrs = ["tensor.h"],
    deps = [
        ":dtype",
        ":shape",
        "//tensorlet/core/device",
        "//tensorlet/core/status",
    ],
)

tl_cc_library(
    name = "test_tensors",
    testonly = True,
    hdrs = ["test_tensors.h"],
    deps = [":tensor"],
)

tl_cc_test(
    name = "tensor_test",
    deps = [
        ":tensor",
        ":test_tensors",
    ],
)
