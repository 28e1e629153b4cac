# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "variables",
    srcs = ["variables.py"],
    deps = [
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/graph:scope",
    ],
)

tl_py_test(
    name = "variables_test",
    deps = [":variables"],
)
