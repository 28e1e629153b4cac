# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//visibility:public"])

tl_py_library(
    name = "tensorlet",
    srcs = [
        "__init__.py",
        "math.py",
        "nn.py",
    ],
    deps = [
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/framework:tensor_shape",
        "//tensorlet/python/gradients:gradient_tape",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_test(
    name = "programs_test",
    deps = [":tensorlet"],
)
