# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "tl_cc_plugin")

package(default_visibility = ["//visibility:public"])

tl_cc_plugin(
    name = "libzero_out.so",
    srcs = ["zero_out.c"],
)

tl_cc_plugin(
    name = "libxpu.so",
    srcs = ["xpu.c"],
)
