# SPDX-License-Identifier: Apache-2.0

load(":archive.bzl", "c_archive")

exports_files(["smoke.c"])

c_archive(
    name = "libtensorlet",
    headers = ["//tensorlet/c:headers"],
    library = "//tensorlet/c:libtensorlet.so",
    license = "//tools/pip_package:LICENSE",
    third_party_licenses = ["//third_party:licenses"],
)
