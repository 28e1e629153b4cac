# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "path",
    srcs = ["path.cc"],
    hdrs = ["path.h"],
    deps = [
        "//tensorlet/c:plugin",
        "//tensorlet/core/status",
        "//tensorlet/core/status:catching",
    ],
)

tl_cc_library(
    name = "filesystems",
    srcs = ["filesystems.cc"],
    hdrs = ["filesystems.h"],
    deps = [
        ":path",
        "//tensorlet/c:plugin",
        "//tensorlet/core/status",
    ],
)

tl_cc_library(
    name = "tree",
    srcs = ["tree.cc"],
    hdrs = ["tree.h"],
    deps = [
        ":path",
        "//tensorlet/core/status",
    ],
)
