"""The wheel's name and version, the wheels in dist/, and rules that need no toolchain."""

def _release(ctx):
    nightly = ctx.getenv("ML_WHEEL_TYPE") == "nightly"
    version = "2.21.0" + (".dev" + ctx.getenv("ML_WHEEL_BUILD_DATE") if nightly else "")
    ctx.file("release.bzl", "NAME = %r\nVERSION = %r\n" % (ctx.getenv("WHEEL_NAME") or "tensorflow", version))
    ctx.file("BUILD", 'filegroup(name = "dist", srcs = glob(["*.whl"]), visibility = ["//visibility:public"])')
    dist = ctx.workspace_root.get_child("dist")
    ctx.watch_tree(dist) if dist.exists else ctx.watch(dist)
    for wheel in dist.readdir() if dist.exists else []:
        ctx.symlink(wheel, wheel.basename)

release = repository_rule(implementation = _release)

def _script(ctx):
    file = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(file, "#!/bin/bash -eu\n" + ctx.attr.text, is_executable = True)
    return [DefaultInfo(executable = file, runfiles = ctx.runfiles(ctx.files.data))]

_ATTRS = {"data": attr.label_list(allow_files = True), "text": attr.string()}

script = rule(implementation = _script, attrs = _ATTRS, executable = True)
script_test = rule(implementation = _script, attrs = _ATTRS, test = True)
string_flag = rule(implementation = lambda ctx: [], build_setting = config.string(flag = True))
