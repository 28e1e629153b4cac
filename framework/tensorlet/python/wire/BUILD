# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "wire",
    srcs = ["wire.py"],
    deps = [
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
    ],
)

tl_py_test(
    name = "wire_test",
    deps = [
        ":wire",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
    ],
)
