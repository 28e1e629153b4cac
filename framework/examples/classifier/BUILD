# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

tl_py_library(
    name = "spirals",
    srcs = ["spirals.py"],
    deps = ["//tensorlet"],
)

tl_py_test(
    name = "spirals_test",
    # As data, since it is no part of the wheel, and the test also runs against that.
    data = ["spirals.py"],
    deps = ["//tensorlet"],
)
