# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "errors",
    srcs = ["errors.py"],
)

tl_py_test(
    name = "errors_test",
    deps = [":errors"],
)
