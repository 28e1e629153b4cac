# SPDX-License-Identifier: Apache-2.0
"""C++ rules with tensorlet's compiler options."""

# Integer tensors wrap on overflow, as NumPy's do.
_COPTS = ["-Wall", "-Wextra", "-fwrapv"]

def tl_cc_library(name, **kwargs):
    native.cc_library(name = name, copts = _COPTS, linkstatic = True, **kwargs)

def tl_cc_test(name, deps, srcs = None, size = "small", **kwargs):
    """A googletest binary, from NAME.cc unless `srcs` is given."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Optimising googletest's macros takes far longer than running them.
        copts = _COPTS + ["-O0"],
        size = size,
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )
