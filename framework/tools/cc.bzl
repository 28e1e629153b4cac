# SPDX-License-Identifier: Apache-2.0
"""C++ rules with tensorlet's compiler options."""

def _if_asan(options):
    return select({
        "//tensorlet/options:asan": options,
        "//conditions:default": [],
    })

# For whatever links.
SANITIZER = _if_asan(["-fsanitize=address"])

# Integer tensors wrap on overflow, as NumPy's do.
_COPTS = ["-Wall", "-Wextra", "-fwrapv"] + _if_asan(["-fsanitize=address", "-O1", "-g1", "-fno-omit-frame-pointer"])

def tl_cc_library(name, copts = [], **kwargs):
    native.cc_library(name = name, copts = _COPTS + copts, linkstatic = True, **kwargs)

def tl_cc_plugin(name, deps = [], **kwargs):
    """A library that exports only TL_GetPlugin, and may use no symbol of tensorlet's."""
    exports = "//tensorlet/c:plugin.lds"
    native.cc_binary(
        name = name,
        additional_linker_inputs = [exports],
        copts = _COPTS,
        linkopts = ["-Wl,--version-script=$(location %s)" % exports] + select({
            "//tensorlet/options:asan": ["-fsanitize=address"],
            "//conditions:default": ["-Wl,--no-undefined"],
        }),
        linkshared = True,
        deps = deps + ["//tensorlet/c:plugin"],
        **kwargs
    )

def tl_cc_test(name, deps, srcs = None, size = "small", **kwargs):
    """A googletest binary, from NAME.cc unless `srcs` is given."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Optimising googletest's macros takes far longer than running them.
        copts = _COPTS + ["-O0"],
        linkopts = SANITIZER,
        size = size,
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )
