# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_plugin")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "builtin_ops",
    srcs = ["builtin_ops.cc"],
    hdrs = ["builtin_ops.h"],
    deps = [
        "//tensorlet/core/kernels/array",
        "//tensorlet/core/kernels/elementwise:binary",
        "//tensorlet/core/kernels/elementwise:unary",
        "//tensorlet/core/kernels/matmul",
        "//tensorlet/core/kernels/random",
        "//tensorlet/core/kernels/reduction",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)

# Importing tensorlet loads every library in this folder.
tl_cc_plugin(
    name = "libram_filesystem.so",
    deps = ["//tensorlet/core/filesystem/ram"],
)
