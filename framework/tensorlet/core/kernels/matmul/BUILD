# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "multiply",
    srcs = select({
        "//tensorlet/options:matmul_threaded": ["threaded.cc"],
        "//conditions:default": ["plain.cc"],
    }),
    hdrs = ["multiply.h"],
    copts = select({
        "//tensorlet/options:matmul_threaded": ["-ffp-contract=fast"],
        "//conditions:default": [],
    }),
    linkopts = ["-pthread"],
)

tl_cc_library(
    name = "matmul",
    srcs = ["matmul.cc"],
    hdrs = ["matmul.h"],
    deps = [
        ":multiply",
        "//tensorlet/core/indexing:broadcast",
        "//tensorlet/core/indexing:cursor",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)

tl_cc_test(
    name = "matmul_test",
    deps = [
        ":matmul",
        "//tensorlet/core/eager:test_runner",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
