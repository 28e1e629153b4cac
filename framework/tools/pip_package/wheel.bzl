# SPDX-License-Identifier: Apache-2.0
"""Packs a Python library's runfiles as a wheel."""

def _wheel(ctx):
    house = ctx.actions.declare_directory("wheel_house")
    runfiles = ctx.attr.package[DefaultInfo].default_runfiles.files.to_list()

    # The rest are Bazel's links to shared libraries, which find each other by $ORIGIN.
    members = {file.short_path: file for file in runfiles if not file.short_path.startswith(("_solib", "../"))}
    licenses = {"/".join([file.owner.workspace_name, file.basename]).lstrip("/"): file for file in ctx.files.license_files}
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode({
        "headers": ctx.attr.headers,
        "licenses": {name: file.path for name, file in licenses.items()},
        "members": {name: file.path for name, file in members.items()},
        "name": ctx.attr.distribution,
        "readme": ctx.file.readme.path,
        "version": ctx.attr.version,
    }))
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-I", ctx.file._builder.path, manifest.path, house.path],
        inputs = [ctx.file._builder, manifest, ctx.file.readme] + members.values() + licenses.values(),
        outputs = [house],
        mnemonic = "Wheel",
    )
    return [DefaultInfo(files = depset([house]))]

wheel = rule(
    doc = "Makes the folder wheel_house, which holds the one wheel.",
    implementation = _wheel,
    attrs = {
        "distribution": attr.string(mandatory = True),
        "headers": attr.string_list(doc = "More lines for METADATA."),
        "license_files": attr.label_list(allow_files = True),
        "package": attr.label(mandatory = True),
        "readme": attr.label(allow_single_file = [".md"], mandatory = True),
        "version": attr.string(mandatory = True),
        "_builder": attr.label(default = ":build_wheel.py", allow_single_file = True),
        "_python": attr.label(default = "@python", allow_single_file = True),
    },
)
