# SPDX-License-Identifier: Apache-2.0

load("@wheel_identity//:identity.bzl", "NAME", "VERSION_SUFFIX")
load("//tools:python.bzl", "tl_py_test")
load(":wheel.bzl", "wheel")

VERSION = "0.1.0" + VERSION_SUFFIX

exports_files(["LICENSE"])

wheel(
    name = "wheel",
    distribution = NAME,
    headers = [
        "Summary: A small tensor framework with TensorFlow's names",
        "License-Expression: Apache-2.0",
        "Requires-Python: >=3.10",
        "Requires-Dist: numpy>=1.26",
        "Provides-Extra: grpc",
        'Requires-Dist: grpcio>=1.60; extra == "grpc"',
    ],
    license_files = [
        "LICENSE",
        "//third_party:licenses",
    ],
    package = "//tensorlet",
    readme = "README.md",
    version = VERSION,
)

# `bazel run` prints the wheel's version.
genrule(
    name = "version",
    outs = ["version.sh"],
    cmd = r"printf '#!/bin/sh\necho %s\n' >$@" % VERSION,
    executable = True,
)

tl_py_test(
    name = "installed_test",
    tags = ["manual"],
    deps = ["//tensorlet"],
)
