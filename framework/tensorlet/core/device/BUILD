# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "device",
    srcs = ["device.cc"],
    hdrs = ["device.h"],
    deps = ["//tensorlet/core/status"],
)

tl_cc_library(
    name = "device_set",
    srcs = ["device_set.cc"],
    hdrs = ["device_set.h"],
    deps = [
        ":device",
        "//tensorlet/core/status",
    ],
)
