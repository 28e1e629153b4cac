"""A release is not built from files that git ignores, unless the project declares them."""

import ctypes
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.support.bazel import make_workspace
from tests.support.git import commit_all, git
from tests.support.releases import DEFAULTS, Site, wheel
from tests.support.wheels import wheel_members
from tfci.model.provider import CIProvider
from tfci.util import file_watch

CONFIG = """
installer_wheel:
  tags: py3-none-any
  build:
    run: |
      {script}
      cp built/*.whl "$TFCI_OUTPUT_DIR"
libtensorflow: {{archives: {{name: lib.zip, files: {{include: src}}}}}}
jobs: {{generate: {{steps: {{run: echo 1 >src/made.local}}}}}}
pipelines:
  release: {{stages: {{installer_wheel: {{}}, upload: {{needs: installer_wheel}}}}}}
  library: {{stages: {{libtensorflow: {{}}, upload: {{needs: libtensorflow}}}}}}
  generated:
    stages:
      generate: {{}}
      installer_wheel: {{needs: generate}}
      upload: {{needs: installer_wheel}}
upload: {{allow_ignored: [/built/, {allowed}]}}
"""


@pytest.fixture
def site(tmp_path, tfci, write):
    site = Site(tmp_path, tfci)
    write(".gitignore", "/build_output/\n/built/\n/dist/\n*.local\n")
    write("src/main.c", '#if __has_include("debug.local")\n#include "debug.local"\n#endif\n')
    site.will_build(wheel("1.1"))
    return site


def builds_with(site, script, allowed=""):
    (site.root / "tfci.yaml").write_text(CONFIG.format(script=script, allowed=allowed))
    commit_all(site.root)


def refused(site, name, *arguments):
    said = site.call("run", *(arguments or ["release"]), exit_code=1).output
    assert f"may have used {name}, which git ignores" in said and "upload.allow_ignored" in said
    assert not (site.root / "dist").exists()


@pytest.mark.parametrize("hosted", [False, True])
def test_a_header_that_is_compiled_in_is_refused_until_it_is_declared(
    site, write, monkeypatch, hosted
):
    monkeypatch.setattr(CIProvider, "hosted", hosted)
    write("src/debug.local", "int debug;\n")
    write("unused.local")
    builds_with(site, script := "cc -c src/main.c -o src/object.local")
    refused(site, "src/debug.local")
    refused(site, "src/debug.local", "release", "--resume")
    builds_with(site, script, allowed="/src/debug.local")
    assert "git ignores" not in site.call("run", "release").output


def test_upload_alone_refuses_what_such_a_build_staged(site, write):
    write("src/debug.local")
    builds_with(site, "gzip <src/debug.local >/dev/null")
    assert "may have used src/debug.local" in site.call("run", "installer_wheel").output
    os.remove(site.root / "src/debug.local")
    assert "may have used src/debug.local" in site.upload(exit_code=1).output
    assert not site.final.exists()


def test_a_bazelrc_is_named_before_the_build(site, write):
    write("bazelrc.local")
    builds_with(site, "exit 3")
    assert (
        "git ignores bazelrc.local. A build"
        in site.call("run", "installer_wheel", exit_code=3).output
    )


def test_a_library_is_refused_too(site, write):
    write("src/debug.local")
    builds_with(site, "true")
    refused(site, "src/debug.local", "library")


def test_what_a_build_wrote_is_used_again_only_for_the_same_commit(site):
    builds_with(site, "test -e made.local || echo 1 >made.local; cat made.local")
    site.call("run", "installer_wheel")
    site.call("run", "release")
    shutil.rmtree(site.root / "dist")
    git(site.root, "commit", "--allow-empty", "-m", "more")
    refused(site, "made.local")
    builds_with(site, "echo 1 >made.local; cat made.local")
    site.call("run", "release")


@pytest.mark.parametrize("source", ["debug.local", "untracked.txt"])
def test_what_a_build_made_of_other_code_is_not_used_again(site, write, source):
    builds_with(site, f"test -e made.local || cp {source} made.local; cat made.local")
    path = write(source, "debug")
    site.call("run", "installer_wheel", "--set=TFCI_ARTIFACT_STAGING_GCS_ENABLE=0")
    path.unlink()
    refused(site, "made.local")


def test_a_file_of_an_earlier_entry_is_fine_unless_it_may_hold_another(site, write):
    builds_with(site, "cat src/made.local")
    site.call("run", "generated")
    shutil.rmtree(site.root / "dist")
    write("debug.local")
    refused(site, "debug.local", "generated")


@pytest.mark.parametrize(
    "script",
    [
        "touch a.local; cat a.local",
        "sed -i s/a/b/ a.local",
        "mv a.local b.local; cat b.*",
        "echo more >>a.local; cat a.local",
    ],
)
def test_a_file_does_not_become_the_builds_own_by_being_changed(site, write, script):
    write("a.local", "a")
    builds_with(site, script)
    refused(site, "a.local")


def test_links_and_submodules(site, write, tmp_path_factory):
    (other := tmp_path_factory.mktemp("other") / "lib").mkdir()
    (other / ".gitignore").write_text("*.h\n")
    commit_all(other)
    commit_all(site.root)
    git(site.root, "-c", "protocol.file.allow=always", "submodule", "add", str(other), "lib")
    builds_with(site, "cat lib/x.h || true")
    write("lib/x.h")
    refused(site, "lib/x.h")
    git(site.root, "submodule", "deinit", "--force", "lib")
    header = write("lib/x.h")
    refused(site, "lib/x.h")
    header.unlink()
    (site.root / "folder.local").symlink_to(other)
    (site.root / "file.local").symlink_to("src/main.c")
    refused(site, "file.local, folder.local")


def test_the_folders_of_tools_do_not_count(site, write):
    for name in ("pyvenv.cfg", "bin/tool"):
        write(f"env/{name}")
    write("env/.gitignore", "*")
    write(".mypy_cache/.gitignore", "*")
    write("cache.local/ac/1")
    write("cache.local/cas/1")
    write(".gitignore", f"{(site.root / '.gitignore').read_text()}*.lock")
    write("MODULE.bazel.lock")
    builds_with(site, "cat *.lock env/bin/tool .mypy_cache/.gitignore cache.local/*/1")
    site.call("run", "release")


PERSONAL = (
    *(".env", "src/.envrc", ".idea/a/b.xml", ".vscode/launch.json", "htmlcov/index.html"),
    *("ci.log", "nohup.out", ".ipynb_checkpoints/a.ipynb", "src/.main.c.swp", "#notes#"),
)


@pytest.fixture
def personal(site, write):
    """Leave a developer's own files in the checkout."""
    write(".git/info/exclude", "".join(f"/{name}\n" for name in PERSONAL))
    for name in PERSONAL:
        write(name, "mine")


def test_a_build_may_copy_what_tools_made(site, write):
    names = (".python-version", "coverage.xml", "compile_commands.json", ".configure.bazelrc")
    write(".git/info/exclude", "\n".join(names))
    for name in names:
        write(name, "made")
    write("wheelhouse/.gitignore", "*")
    builds_with(site, "tar c --exclude=build_output . | wc -c")
    assert "used the settings in .configure.bazelrc" in site.call("run", "release").output


@pytest.mark.parametrize("name", PERSONAL)
def test_a_personal_file_counts_if_the_build_reads_it(site, personal, name):
    builds_with(site, f"sed s/mine/yours/ './{name}' >made.local")
    refused(site, name)


@pytest.mark.parametrize("host", ["linux", "macos"])
def test_personal_files_may_lie_there_and_a_layer_may_source_one(
    site, write, personal, monkeypatch, host
):
    if host == "macos":
        monkeypatch.setattr(file_watch, "THIS_HOST", host)
    write(".env", "export FROM_DOTENV=1")
    write("envs/up", "source .env")
    write("envs/ci_default", f"{DEFAULTS}source .env")
    # The editor saves its state meanwhile.
    builds_with(site, 'test "$FROM_DOTENV"; echo 1 >new.local; mv new.local .idea/a/b.xml')
    assert "git ignores" not in site.call("run", "release").output
    assert site.versions() == ["1.1"]


def test_an_earlier_entry_may_have_read_dotenv_but_not_an_editors_files(site, personal):
    builds_with(site, "cat src/made.local")
    refused(site, ".env, src/.envrc", "generated")


def test_a_swap_file_counts_although_git_does_not_ignore_it(site, write):
    builds_with(site, "true")
    write("src/.main.c.swp", "unsaved")
    refused(site, "src/.main.c.swp", "library")


def test_a_linked_dotenv_counts_only_if_it_is_read(site, write, tmp_path_factory):
    (target := tmp_path_factory.mktemp("home") / "secrets").write_text("mine")
    write(".git/info/exclude", ".env\n.envrc\n")
    (site.root / ".env").symlink_to(target)
    (site.root / ".envrc").symlink_to("src/main.c")
    builds_with(site, "cat .env")
    refused(site, os.path.relpath(target, site.root))
    builds_with(site, "cat .envrc")
    site.call("run", "release")


@pytest.mark.parametrize("name", ["src/ci.log", "src/.a.swp"])
def test_a_file_that_is_in_use_may_be_read_but_not_packed(site, write, name):
    write("unused.local")
    write(".git/info/exclude", name)
    write("envs/ci_default", f"{DEFAULTS}sleep 0.02; echo started >>{name}")
    builds_with(site, f"tail {name}")
    refused(site, name, "library")
    site.call("run", "release")


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_an_editor_is_not_told_that_a_watched_file_has_changed(write):
    path, libc = write(".vscode/settings.json", "{}"), ctypes.CDLL(None)
    changed, modify_or_attrib = path.stat().st_ctime_ns, 0x2 | 0x4
    time.sleep(0.02)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as editor:
        assert libc.inotify_add_watch(editor.fileno(), bytes(path), modify_or_attrib) > 0
        with closing(file_watch.FileWatch()) as watch:
            watch.start([str(path)])
        assert editor.read(4096) is None and path.stat().st_ctime_ns > changed


@pytest.mark.parametrize("name", ["src/.python-version", "src/env/bin/tool"])
def test_a_file_of_a_tool_counts_if_it_is_packed(site, write, name):
    write(".git/info/exclude", ".python-version\nenv/\n")
    write("src/env/pyvenv.cfg")
    write(name, "mine")
    builds_with(site, "true")
    refused(site, name, "library")
    files = {"tiny_pkg.py": "", name.replace("src", "pkg"): "mine"}
    site.will_build((wheel("1.1")[0], wheel_members("tiny_pkg", "1.1", files=files)))
    refused(site, name)


def test_a_file_stays_foreign_after_a_build_has_appended_to_it(site, write):
    write("a.local", "a")
    builds_with(site, "if [ -e built/again ]; then cat a.local; else echo b >>a.local; fi")
    site.call("run", "installer_wheel")
    shutil.rmtree(site.root / "dist")
    write("built/again")
    refused(site, "a.local")


@pytest.mark.parametrize("records_reads", [True, False])
def test_without_inotify_the_access_time_decides(site, write, monkeypatch, records_reads):
    monkeypatch.setattr(file_watch, "THIS_HOST", "macos")
    if not records_reads:
        monkeypatch.setattr(file_watch, "_tail", lambda path, end: 0)
    elif os.statvfs(site.root).f_flag & getattr(os, "ST_NOATIME", 0):
        pytest.skip("this file system records no access times")
    for name in ("edited.local", "unused.local", "used.local"):
        write(name, "old")
    builds_with(site, "sed -i s/old/new/ edited.local; cat edited.local used.local")
    refused(site, "edited.local, " + ("" if records_reads else "unused.local, ") + "used.local")


def test_without_inotify_a_build_may_replace_what_the_last_one_wrote(site, monkeypatch):
    monkeypatch.setattr(file_watch, "THIS_HOST", "macos")
    for version in ("1", "22"):
        builds_with(site, f"rm -f made.local; echo {version} >made.local; cat made.local")
        assert "git ignores" not in site.call("run", "installer_wheel").output


@pytest.mark.every_bazel
def test_a_file_that_bazel_has_cached_is_found(site, write):
    rule = 'genrule(name="h", srcs=glob(["*.local"]), outs=["h.txt"], cmd="cat $(SRCS) >$@")'
    library = "{build: {bazel: build //:h}, archives: {name: lib.zip, files: {.: bazel-bin/h.txt}}}"
    config = f"libtensorflow: {library}"
    ignore = "/bazel-*\n/build_output/\n/built/\n/dist/\n*.local\n"
    make_workspace(site.root, {"BUILD": rule, "tfci.yaml": config, ".gitignore": ignore})
    write("debug.local", "debug" * 2000)
    try:
        for _ in range(2):
            assert "may have used debug.local" in site.call("run", "libtensorflow").output
    finally:
        subprocess.run(["bazel", "clean", "--expunge"], cwd=site.root, check=False)
