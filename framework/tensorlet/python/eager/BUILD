# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "tensor",
    srcs = ["tensor.py"],
    deps = [
        ":devices",
        "//tensorlet/python/autodiff:tape",
        "//tensorlet/python/client:handles",
        "//tensorlet/python/framework:conversion",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/framework:tensor_shape",
    ],
)

tl_py_test(
    name = "tensor_test",
    deps = [
        ":tensor",
        "//tensorlet/python/errors",
    ],
)

tl_py_library(
    name = "devices",
    srcs = ["devices.py"],
)

tl_py_test(
    name = "devices_test",
    deps = [":devices"],
)

tl_py_test(
    name = "async_test",
    deps = [
        ":tensor",
        "//tensorlet/python/client:executor",
        "//tensorlet/python/errors",
    ],
)
