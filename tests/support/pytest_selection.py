"""A project whose tests depend on files in every way, and helpers to change it."""

import json
import zlib

# Each way to depend on a file. `USE` is tested twice, in two files, so that the second finds
# modules, caches and fixtures already filled. Changing `1` to `2` in the named file breaks both.
WAYS = {
    "constant": ("a/constant.py", "from a import through; got = through.VALUE"),
    "default": ("a/default.py", "from a.default import f; got = f()"),
    "cached": ("a/behind_cache.py", "from a.cached import imported; got = imported()"),
    "document": ("README.md", "from a.reader import read; got = read()"),
    "computed": ("a/computed.py", "got = importlib.import_module('a.' + 'computed').VALUE"),
    "builtin": ("a/builtin.py", "got = __import__('a.' + 'builtin', fromlist=['x']).VALUE"),
    "star": ("a/star/inner.py", "from a import starred; got = starred.inner.VALUE"),
    "lazy": ("a/lazy/inner.py", "from a import lazy; got = getattr(lazy, 'in' + 'ner').VALUE"),
    "patched": ("a/patched.py", "got = pkgutil.resolve_name('a.' + 'patched:VALUE')"),
    "path": ("tools/script.py", "got = runpy.run_path('tools/script.py')['VALUE']"),
    "text": ("tools/text.py", "got = int(open('tools/text.py').read()[-2])"),
    "fixture": ("a/fixture.py", "got = request.getfixturevalue('shared')"),
    "ignored": ("generated/made.py", "from generated.made import VALUE as got"),
}
FILES = {
    **{file: "VALUE = 1\n" for file, _ in WAYS.values()},
    **dict.fromkeys(["a/__init__.py", "b/__init__.py", "tools/child.py"], ""),
    "README.md": "1",
    "NOTES.md": "",
    "data.json": "1",
    "a/through.py": "from .constant import VALUE",
    "a/default.py": "def f(x=1): return x",
    "a/log.py": "import traceback\ndef log(): traceback.format_stack()",
    "a/cached.py": """
        import functools
        @functools.lru_cache
        def imported():
            from a import behind_cache
            return behind_cache.VALUE
        """,
    "a/reader.py": """
        import functools
        @functools.lru_cache
        def read():
            with open("README.md") as file: return int(file.read())
        """,
    "a/star/__init__.py": "__all__ = ['inner']",
    "a/starred.py": "from a.star import *",
    "a/lazy/__init__.py": """
        import importlib
        def __getattr__(name): return importlib.import_module(f"a.lazy.{name}")
        """,
    "b/core.py": "LIMIT = 1\n" + "".join(f"def f{n}(): return 1\n" for n in range(20)),
    "tests/a/conftest.py": """
        import importlib, pytest
        @pytest.fixture(scope="session")
        def shared(): return importlib.import_module("a." + "fixture").VALUE
        """,
    "tests/b/test_core.py": "from b import core\n"
    + "".join(f"def test_{n}(tmp_path): assert core.f{n}() == 1\n" for n in range(20)),
    "tests/test_listing.py": "import os\ndef test_it(): assert len(os.listdir('tools')) == 3",
    "tests/test_optional.py": """
        import importlib.util
        def test_it(): assert not importlib.util.find_spec("optional")
        """,
    "tests/test_process.py": """
        import subprocess, sys
        def test_it(): subprocess.run([sys.executable, "-S", "tools/child.py"], check=True)
        """,
    **{
        f"tests/a/test_{way}_{turn}.py": "import importlib, pkgutil, runpy, a.log\n"
        f"def test_it(request):\n    a.log.log()\n    {use}\n    assert got == 1\n"
        for way, (_, use) in WAYS.items()
        for turn in (1, 2)
    },
}
PROCESS = "tests/test_process.py"


def stored_record(root):
    (file,) = root.glob("build_output/pytest-dependencies/*.bin")
    return json.loads(zlib.decompress(file.read_bytes().partition(b"\n")[2]))


def edit(path, old="1", new="2"):
    path.write_text(path.read_text().replace(old, new))
