# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "c_api",
    srcs = ["c_api.py"],
    data = ["//tensorlet/c:libraries"],
    # A sanitizer's runtime must be in a process from its start.
    target_compatible_with = select({
        "//tensorlet/options:asan": ["//tensorlet/options:unsupported"],
        "//conditions:default": [],
    }),
    deps = ["//tensorlet/python/errors"],
)

tl_py_library(
    name = "executor",
    srcs = ["executor.py"],
    deps = [":c_api"],
)

tl_py_library(
    name = "handles",
    srcs = ["handles.py"],
    deps = [
        ":c_api",
        ":executor",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/framework:tensor_shape",
    ],
)

tl_py_test(
    name = "handles_test",
    deps = [
        ":handles",
        "//tensorlet/python/errors",
    ],
)

tl_py_test(
    name = "random_uniform_test",
    deps = [
        ":handles",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
    ],
)

tl_py_library(
    name = "op_defs",
    srcs = ["op_defs.py"],
    deps = [
        ":c_api",
        "//tensorlet/python/framework:dtypes",
    ],
)

tl_py_test(
    name = "op_defs_test",
    deps = [
        ":op_defs",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
    ],
)
