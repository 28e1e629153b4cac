# SPDX-License-Identifier: Apache-2.0
"""What --repo_env says of the wheel to build, and of the wheel to test."""

load("//third_party:toolchains.bzl", "python_interpreter")

def _wheel_identity(ctx):
    name = ctx.getenv("WHEEL_NAME") or "tensorlet"
    suffix = ctx.getenv("WHEEL_VERSION_SUFFIX") or ""
    for variable, value in [("WHEEL_NAME", name), ("WHEEL_VERSION_SUFFIX", suffix)]:
        if [c for c in value.elems() if not c.isalnum() and c not in "._-+"]:
            fail("%s is '%s'. Use letters, digits, dots and underscores." % (variable, value))
    ctx.file("identity.bzl", "NAME = %r\nVERSION_SUFFIX = %r\n" % (name, suffix))
    ctx.file("BUILD")

wheel_identity = repository_rule(
    doc = "Provides NAME and VERSION_SUFFIX in `:identity.bzl`.",
    implementation = _wheel_identity,
)

_BUILD = """\
filegroup(
    name = "wheel_under_test",
    srcs = glob(["site-packages/**"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _wheel_under_test(ctx):
    ctx.file("BUILD", _BUILD)
    named = ctx.getenv("WHEEL_UNDER_TEST")
    if not named:
        return
    path = ctx.path(named) if named.startswith("/") else ctx.workspace_root.get_child(named)
    ctx.watch(path)
    found = [file for file in path.readdir() if file.basename.endswith(".whl")] if path.is_dir else [path]
    if len(found) != 1 or not found[0].exists:
        fail("WHEEL_UNDER_TEST is %s. Name a wheel, or a folder that holds exactly one." % named)

    # Other bytes under the same name install again. pip records their hash, so every test reruns.
    ctx.watch(found[0])
    pip = [python_interpreter(ctx), "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    result = ctx.execute(pip + ["--no-index", "--no-deps", "--no-compile", "--target=site-packages", found[0]])
    if result.return_code:
        fail("pip cannot install %s:\n%s" % (found[0], result.stderr))

wheel_under_test = repository_rule(
    doc = "Provides the installed files of $WHEEL_UNDER_TEST, or none.",
    implementation = _wheel_under_test,
    environ = ["PATH", "HOME", "XDG_CACHE_HOME"],
)
