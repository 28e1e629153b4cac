# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "posix",
    srcs = ["posix.c"],
    hdrs = ["posix.h"],
    deps = ["//tensorlet/c:plugin"],
)
