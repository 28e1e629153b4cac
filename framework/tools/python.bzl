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

def _installed_runfiles(ctx, tools):
    """The installed wheel stands in for the deps, and the test and its data lie within it."""
    data = ctx.runfiles(ctx.files.data).merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.data])
    links = {"site-packages/" + file.short_path: file for file in ctx.files.srcs + data.files.to_list() if not file.owner.workspace_name}
    links |= {file.owner.name: file for file in ctx.files._installed}
    return ctx.runfiles(tools + [file for file in data.files.to_list() if file.owner.workspace_name], root_symlinks = links)

def _test(ctx):
    tools = [ctx.file._python, ctx.file._main]
    python, main = [file.short_path for file in tools]
    tests = " ".join(["'%s'" % file.short_path for file in ctx.files.srcs])
    runfiles, enter = _runfiles(ctx, tools), ""
    if ctx.files._installed:
        runfiles, enter = _installed_runfiles(ctx, tools), "cd ../site-packages || exit\n"
        main = "../%s/%s" % (ctx.workspace_name, main)
    launcher = ctx.actions.declare_file(ctx.label.name)

    # -I keeps the user's packages and the source tree off sys.path; -B keeps the tree clean.
    ctx.actions.write(launcher, '#!/bin/sh\n%sexec %s -I -B %s %s "$@"\n' % (enter, python, main, tests), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = runfiles)]

pytest_test = rule(
    implementation = _test,
    attrs = _ATTRS | {
        "_installed": attr.label(default = "@wheel_under_test"),
        "_main": attr.label(default = ":run_pytest.py", allow_single_file = True),
        "_python": attr.label(default = "@python", allow_single_file = True),
    },
    test = True,
)

def tl_py_test(name, size = "small", **kwargs):
    """Runs NAME.py with pytest."""
    pytest_test(name = name, srcs = [name + ".py"], size = size, **kwargs)
