# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "random",
    srcs = ["random.cc"],
    hdrs = ["random.h"],
    deps = [
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
    ],
)
