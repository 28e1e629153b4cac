# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "raw_ops",
    srcs = ["raw_ops.py"],
    deps = [
        "//tensorlet/python/client:handles",
        "//tensorlet/python/client:op_defs",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
    ],
)

tl_py_library(
    name = "load_library",
    srcs = ["load_library.py"],
    data = ["//tensorlet/core/kernels:libram_filesystem.so"],
    deps = [
        ":raw_ops",
        "//tensorlet/python/client:c_api",
        "//tensorlet/python/errors",
    ],
)

tl_py_test(
    name = "load_library_test",
    data = [
        "//examples/plugins:libzero_out.so",
        "//tensorlet/core/plugins:libattributes.so",
        "//tensorlet/core/plugins:libclashing.so",
        "//tensorlet/core/plugins:libstale.so",
    ],
    deps = [
        ":load_library",
        ":raw_ops",
        "//tensorlet/python/errors",
    ],
)

tl_py_test(
    name = "device_plugin_test",
    data = ["//examples/plugins:libxpu.so"],
    deps = [
        ":load_library",
        "//tensorlet/python/client:executor",
        "//tensorlet/python/config:device_lists",
        "//tensorlet/python/eager:devices",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
    ],
)
