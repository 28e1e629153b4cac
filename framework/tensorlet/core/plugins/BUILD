# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_plugin", "tl_cc_test")

package(default_visibility = ["//tensorlet:__subpackages__"])

tl_cc_library(
    name = "runtime",
    hdrs = ["runtime.h"],
    deps = [
        "//tensorlet/core/device:device_set",
        "//tensorlet/core/filesystem:filesystems",
        "//tensorlet/core/registry",
    ],
)

tl_cc_library(
    name = "loader",
    srcs = [
        "loader.cc",
        "plugin_ops.cc",
        "plugin_ops.h",
    ],
    hdrs = ["loader.h"],
    linkopts = ["-ldl"],
    deps = [
        ":runtime",
        "//tensorlet/c:plugin",
        "//tensorlet/core/device",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
        "//tensorlet/core/status:catching",
    ],
)

tl_cc_plugin(
    name = "libattributes.so",
    testonly = True,
    srcs = ["attributes_plugin.c"],
)

tl_cc_plugin(
    name = "libstale.so",
    testonly = True,
    srcs = ["stale_plugin.c"],
)

tl_cc_plugin(
    name = "libclashing.so",
    testonly = True,
    srcs = ["clashing_plugin.c"],
)

tl_cc_test(
    name = "loader_test",
    data = [":libstale.so"],
    deps = [
        ":loader",
        "//tensorlet/core/eager:test_runner",
        "//tensorlet/core/tensor:test_tensors",
    ],
)
