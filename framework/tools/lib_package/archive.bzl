# SPDX-License-Identifier: Apache-2.0
"""Packs a shared library, those that it needs, its headers and its licences."""

def _c_archive(ctx):
    archive = ctx.actions.declare_file(ctx.label.name + ".tar.gz")
    library = ctx.attr.library[DefaultInfo]
    needed = [file for file in library.default_runfiles.files.to_list() if ".so" in file.basename]
    members = {"LICENSE": ctx.file.license}
    members |= {"lib/" + file.basename: file for file in needed + library.files.to_list()}
    members |= {"include/" + file.short_path: file for file in ctx.files.headers}
    for file in ctx.files.third_party_licenses:
        members["THIRD_PARTY_LICENSES/%s/%s" % (file.owner.workspace_name, file.basename)] = file
    paths = json.encode({name: file.path for name, file in members.items()})
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-I", ctx.file._builder.path, paths, archive.path],
        inputs = [ctx.file._builder] + members.values(),
        outputs = [archive],
        mnemonic = "CArchive",
    )
    return [DefaultInfo(files = depset([archive]))]

c_archive = rule(
    doc = "Makes NAME.tar.gz.",
    implementation = _c_archive,
    attrs = {
        "headers": attr.label_list(allow_files = [".h"]),
        "library": attr.label(mandatory = True),
        "license": attr.label(allow_single_file = True, mandatory = True),
        "third_party_licenses": attr.label_list(allow_files = True),
        "_builder": attr.label(default = ":build_archive.py", allow_single_file = True),
        "_python": attr.label(default = "@python", allow_single_file = True),
    },
)
