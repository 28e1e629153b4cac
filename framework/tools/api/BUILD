# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_test")

tl_py_test(
    name = "api_test",
    data = ["golden.txt"],
    deps = ["//tensorlet"],
)
