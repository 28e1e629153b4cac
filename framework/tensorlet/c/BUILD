# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//visibility:public"])

tl_cc_library(
    name = "c_api",
    srcs = ["c_api.cc"],
    hdrs = ["c_api.h"],
    deps = [
        "//tensorlet/core/eager:operation",
        "//tensorlet/core/kernels:builtin_ops",
        "//tensorlet/core/kernels/random",
        "//tensorlet/core/registry",
        "//tensorlet/core/status",
        "//tensorlet/core/tensor",
    ],
    alwayslink = True,
)

# What a program or a plugin may include, as tensorlet/c/NAME.h.
filegroup(
    name = "headers",
    srcs = ["c_api.h"],
)

cc_binary(
    name = "libtensorlet.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    deps = [":c_api"],
)

tl_cc_test(
    name = "c_api_test",
    srcs = [
        "c_api_test.cc",
        "c_client.c",
    ],
    deps = [":c_api"],
)
