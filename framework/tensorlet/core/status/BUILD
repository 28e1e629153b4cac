# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "status",
    srcs = ["status.cc"],
    hdrs = ["status.h"],
)

tl_cc_library(
    name = "catching",
    srcs = ["catching.cc"],
    hdrs = ["catching.h"],
    deps = [":status"],
)

tl_cc_test(
    name = "status_test",
    deps = [":status"],
)
