# SPDX-License-Identifier: Apache-2.0

load("//tools:python.bzl", "tl_py_library", "tl_py_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_py_library(
    name = "cluster",
    srcs = ["cluster.py"],
)

tl_py_library(
    name = "connection",
    srcs = ["connection.py"],
    deps = [
        ":cluster",
        ":protocol",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
        "//tensorlet/python/framework:dtypes",
        "//tensorlet/python/framework:tensor_shape",
        "//tensorlet/python/wire",
    ],
)

tl_py_library(
    name = "protocol",
    srcs = ["protocol.py"],
    deps = ["//tensorlet/python/wire"],
)

tl_py_library(
    name = "remote",
    srcs = ["remote.py"],
    deps = [
        ":cluster",
        ":connection",
        "//tensorlet/python/eager:devices",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
    ],
)

tl_py_library(
    name = "server",
    srcs = ["server.py"],
    deps = [
        ":cluster",
        ":protocol",
        ":service",
        "//tensorlet/python/errors",
    ],
)

tl_py_library(
    name = "service",
    srcs = ["service.py"],
    deps = [
        "//tensorlet/python/eager:devices",
        "//tensorlet/python/eager:tensor",
        "//tensorlet/python/errors",
        "//tensorlet/python/wire",
    ],
)

tl_py_test(
    name = "cluster_test",
    deps = [":cluster"],
)

tl_py_test(
    name = "remote_test",
    size = "medium",
    deps = [
        ":cluster",
        ":connection",
        ":remote",
        ":server",
        "//tensorlet/python/eager:devices",
        "//tensorlet/python/errors",
        "//tensorlet/python/function",
        "//tensorlet/python/gradients:gradient_tape",
        "//tensorlet/python/ops:array_ops",
        "//tensorlet/python/variables",
    ],
)

tl_py_test(
    name = "service_test",
    deps = [
        ":service",
        "//tensorlet/python/errors",
        "//tensorlet/python/wire",
    ],
)
