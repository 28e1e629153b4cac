# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "input_spec",
    srcs = ["input_spec.py"],
    deps = [
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/framework:dtypes",
    ],
)

tl_py_library(
    name = "layers",
    srcs = ["layers.py"],
    deps = [
        ":input_spec",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/framework:tensor_shape",
        "//tensorlet/python/graph",
        "//tensorlet/python/graph:nodes",
        "//tensorlet/python/graph:scope",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/ops:nn_ops",
        "//tensorlet/python/random:random_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_library(
    name = "losses",
    srcs = ["losses.py"],
    deps = [
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/ops:nn_ops",
    ],
)

tl_py_library(
    name = "optimizers",
    srcs = ["optimizers.py"],
    deps = [
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_library(
    name = "sequential",
    srcs = ["sequential.py"],
    deps = [
        ":input_spec",
        ":layers",
        ":losses",
        ":optimizers",
        "//tensorlet/python/data:dataset",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/function",
        "//tensorlet/python/gradients:gradient_tape",
        "//tensorlet/python/graph:nodes",
    ],
)

tl_py_test(
    name = "layers_test",
    deps = [
        ":input_spec",
        ":layers",
    ],
)

tl_py_test(
    name = "losses_test",
    deps = [
        ":losses",
        "//tensorlet/python/ops:array_ops",
    ],
)

tl_py_test(
    name = "sequential_test",
    deps = [
        ":layers",
        ":optimizers",
        ":sequential",
        "//tensorlet/python/data:dataset",
        "//tensorlet/python/function",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/random:random_ops",
        "//tensorlet/python/variables",
    ],
)
