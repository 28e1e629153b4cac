# SPDX-License-Identifier: Apache-2.0
"""Python rules. A test runs among its declared files and can import no others."""

def _runfiles(ctx, extra = []):
    own = ctx.runfiles(ctx.files.srcs + ctx.files.data + extra)
    return own.merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.deps + ctx.attr.data])

_ATTRS = {
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "srcs": attr.label_list(allow_files = [".py"], allow_empty = False, mandatory = True),
}

def _library(ctx):
    return [DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx))]

tl_py_library = rule(implementation = _library, attrs = _ATTRS)

def _test(ctx):
    tools = [ctx.file._python, ctx.file._main]
    python, main = [file.short_path for file in tools]
    tests = " ".join(["'%s'" % file.short_path for file in ctx.files.srcs])
    launcher = ctx.actions.declare_file(ctx.label.name)

    # -I keeps the user's packages and the source tree off sys.path; -B keeps the tree clean.
    ctx.actions.write(launcher, '#!/bin/sh\nexec %s -I -B %s %s "$@"\n' % (python, main, tests), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = _runfiles(ctx, tools))]

pytest_test = rule(
    implementation = _test,
    attrs = _ATTRS | {
        "_main": attr.label(default = ":run_pytest.py", allow_single_file = True),
        "_python": attr.label(default = "@python", allow_single_file = True),
    },
    test = True,
)

def tl_py_test(name, size = "small", **kwargs):
    """Runs NAME.py with pytest."""
    pytest_test(name = name, srcs = [name + ".py"], size = size, **kwargs)
