# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "device_lists",
    srcs = ["device_lists.py"],
    deps = [
        "//tensorlet/python/client:c_api",
        "//tensorlet/python/eager:devices",
    ],
)

tl_py_test(
    name = "device_lists_test",
    deps = [
        ":device_lists",
        "//tensorlet/python/eager:devices",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
    ],
)
