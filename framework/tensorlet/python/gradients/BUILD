# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "array_grad",
    srcs = ["array_grad.py"],
    deps = [
        "//tensorlet/python/autodiff:registry",
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/ops:array_ops",
    ],
)

tl_py_library(
    name = "backprop",
    srcs = ["backprop.py"],
    deps = [
        ":array_grad",
        ":math_grad",
        "//tensorlet/python/autodiff:registry",
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/framework:nest",
        "//tensorlet/python/ops:array_ops",
    ],
)

tl_py_library(
    name = "gradient_tape",
    srcs = ["gradient_tape.py"],
    deps = [
        ":backprop",
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/framework:nest",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_library(
    name = "math_grad",
    srcs = ["math_grad.py"],
    deps = [
        "//tensorlet/python/autodiff:registry",
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
    ],
)

tl_py_test(
    name = "finite_differences_test",
    size = "medium",
    shard_count = 3,
    deps = [
        ":gradient_tape",
        "//tensorlet/python/autodiff:registry",
        "//tensorlet/python/client:op_defs",
        "//tensorlet/python/framework:tensor_spec",
        "//tensorlet/python/function",
        "//tensorlet/python/graph:inference",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/ops:nn_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_test(
    name = "gradient_tape_test",
    deps = [
        ":gradient_tape",
        "//tensorlet/python/autodiff:registry",
        "//tensorlet/python/errors",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/ops:math_ops",
        "//tensorlet/python/variables",
    ],
)
