"""Histories to bisect."""

import subprocess
from pathlib import Path

from tfci.files import cache_home


def git(root, *arguments, **options):
    return subprocess.check_output(["git", *arguments], cwd=root, text=True, **options).strip()


def make_history(root, changes):
    """Commit N, tagged `cN`, writes `changes[N]`: a text for each file, or None to delete it."""
    stream = ""
    for number, files in enumerate(changes):
        stream += f"commit refs/heads/main\ncommitter t <t@example.invalid> {number} +0000\n"
        stream += f"data <<END\ncommit {number}\nEND\n"
        for name, text in {"number": f"{number}", **files}.items():
            mode = 755 if (text or "").startswith("#!") else 644
            stream += (
                f"M {mode} inline {name}\ndata <<END\n{text}\nEND\n"
                if text is not None
                else f"D {name}\n"
            )
        stream += f"reset refs/tags/c{number}\nfrom refs/heads/main\n"
    git(root, "init", "-q", "-b", "main", "--template=")
    git(
        root,
        "fast-import",
        "--quiet",
        input=stream.replace("from refs/heads/main\n", "from refs/heads/main\n\n"),
    )
    git(root, "reset", "-q", "--hard")


def traces(root, environment):
    """All that a bisection might leave."""
    cache = cache_home(environment)
    return (
        git(root, "status", "--porcelain", "--ignored", "--branch"),
        git(root, "for-each-ref"),
        sorted(path.name for path in Path(root, ".git").iterdir()),
        sorted(
            path for name in ("bisect", "checkouts", "bazel") for path in cache.glob(f"{name}/*")
        ),
    )
