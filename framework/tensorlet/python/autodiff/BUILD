# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "registry",
    srcs = ["registry.py"],
    deps = ["//tensorlet/python/errors"],
)

tl_py_library(
    name = "tape",
    srcs = ["tape.py"],
)

tl_py_test(
    name = "registry_test",
    deps = [
        ":registry",
        "//tensorlet/python/errors",
    ],
)

tl_py_test(
    name = "tape_test",
    deps = [":tape"],
)
