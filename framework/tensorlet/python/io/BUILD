# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "filesystems",
    srcs = ["filesystems.py"],
    deps = ["//tensorlet/python/client:c_api"],
)

tl_py_library(
    name = "file",
    srcs = ["file.py"],
    deps = [
        ":filesystems",
        "//tensorlet/python/client:c_api",
        "//tensorlet/python/errors",
    ],
)

tl_py_library(
    name = "gfile",
    srcs = ["gfile.py"],
    deps = [
        ":file",
        ":filesystems",
        "//tensorlet/python/client:c_api",
        "//tensorlet/python/errors",
    ],
)

tl_py_test(
    name = "gfile_test",
    deps = [
        ":filesystems",
        ":gfile",
        "//tensorlet/python/errors",
        "//tensorlet/python/plugins:load_library",
    ],
)
