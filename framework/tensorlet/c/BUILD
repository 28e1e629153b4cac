# SPDX-License-Identifier: Apache-2.0

load("//tools:cc.bzl", "SANITIZER", "tl_cc_library", "tl_cc_test")

package(default_visibility = ["//visibility:public"])

exports_files(["plugin.lds"])

# What a program or a plugin may include, as tensorlet/c/NAME.h.
filegroup(
    name = "headers",
    srcs = [
        "c_api.h",
        "filesystem.h",
        "plugin.h",
        "types.h",
    ],
)

# What a program needs at run time, in one folder.
filegroup(
    name = "libraries",
    srcs = [":libtensorlet.so"] + select({
        "//tensorlet/options:monolithic": [],
        "//conditions:default": [":framework"],
    }),
)

tl_cc_library(
    name = "types",
    hdrs = ["types.h"],
)

tl_cc_library(
    name = "plugin",
    hdrs = ["plugin.h"],
    deps = [":types"],
)

# All of the core but the kernels.
FRAMEWORK = [
    "//tensorlet/core/device",
    "//tensorlet/core/device:device_set",
    "//tensorlet/core/eager:operation",
    "//tensorlet/core/executor",
    "//tensorlet/core/executor:future",
    "//tensorlet/core/filesystem:filesystems",
    "//tensorlet/core/filesystem:path",
    "//tensorlet/core/filesystem:tree",
    "//tensorlet/core/plugins:loader",
    "//tensorlet/core/plugins:runtime",
    "//tensorlet/core/registry",
    "//tensorlet/core/registry:kernel",
    "//tensorlet/core/status",
    "//tensorlet/core/status:catching",
    "//tensorlet/core/tensor",
    "//tensorlet/core/tensor:dtype",
    "//tensorlet/core/tensor:shape",
]

tl_cc_library(
    name = "c_api",
    srcs = [
        "execute.cc",
        "filesystem.cc",
        "internal.h",
        "op.cc",
        "results.cc",
        "runtime.cc",
        "tensor.cc",
    ],
    hdrs = [
        "c_api.h",
        "filesystem.h",
    ],
    deps = FRAMEWORK + [
        ":types",
        "//tensorlet/core/filesystem/posix",
        "//tensorlet/core/kernels:builtin_ops",
        "//tensorlet/core/kernels/random",
    ],
    alwayslink = True,
)

cc_shared_library(
    name = "framework",
    additional_linker_inputs = ["framework.lds"],
    shared_lib_name = "libtensorlet_framework.so",
    user_link_flags = SANITIZER + [
        "-Wl,-soname,libtensorlet_framework.so",
        "-Wl,--version-script=$(location framework.lds)",
    ],
    deps = FRAMEWORK,
)

# The C API and the kernels. A monolithic one holds the framework too.
cc_binary(
    name = "libtensorlet.so",
    additional_linker_inputs = ["exports.lds"],
    dynamic_deps = select({
        "//tensorlet/options:monolithic": [],
        "//conditions:default": [":framework"],
    }),
    linkopts = SANITIZER + [
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    deps = [":c_api"],
)

tl_cc_test(
    name = "c_api_test",
    srcs = [
        "c_api_test.cc",
        "c_client.c",
        "test_status.h",
    ],
    data = [
        "//examples/plugins:libxpu.so",
        "//examples/plugins:libzero_out.so",
        "//tensorlet/core/plugins:libattributes.so",
    ],
    deps = [":c_api"],
)

tl_cc_test(
    name = "filesystem_test",
    srcs = [
        "filesystem_test.cc",
        "test_status.h",
    ],
    data = ["//tensorlet/core/kernels:libram_filesystem.so"],
    deps = [
        ":c_api",
        "//tensorlet/core/filesystem:tree",
        "//tensorlet/core/filesystem/posix",
        "//tensorlet/core/plugins:loader",
    ],
)
