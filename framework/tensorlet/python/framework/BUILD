# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "conversion",
    srcs = ["conversion.py"],
    deps = [":dtypes"],
)

tl_py_library(
    name = "dtypes",
    srcs = ["dtypes.py"],
)

tl_py_library(
    name = "nest",
    srcs = ["nest.py"],
)

tl_py_library(
    name = "tensor_shape",
    srcs = ["tensor_shape.py"],
)

tl_py_library(
    name = "tensor_spec",
    srcs = ["tensor_spec.py"],
    deps = [
        ":dtypes",
        ":tensor_shape",
    ],
)

tl_py_test(
    name = "conversion_test",
    deps = [
        ":conversion",
        ":dtypes",
    ],
)

tl_py_test(
    name = "dtypes_test",
    deps = [":dtypes"],
)

tl_py_test(
    name = "nest_test",
    deps = [":nest"],
)

tl_py_test(
    name = "tensor_shape_test",
    deps = [":tensor_shape"],
)
