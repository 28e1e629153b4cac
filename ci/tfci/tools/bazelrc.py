"""Which configs a .bazelrc and its imports define."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tfci.errors import UsageError

# For each config: the configs that it pulls in, with the file and line that do so.
Configs = dict[str, list[tuple[str, Path, int]]]


def configs_in(arguments: Sequence[str]) -> Iterator[str]:
    """The names given to `--config`, in either spelling."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument == "--config":
            yield following
        elif argument.startswith("--config="):
            yield argument.removeprefix("--config=")


def defined_configs(workspace: Path, startup_options: Sequence[str] = ()) -> Configs:
    """Reads the workspace's .bazelrc, and each file that `--bazelrc` names."""
    named = re.findall(r"(?:^|\0)--bazelrc[=\0]([^\0]+)", "\0".join(startup_options))
    configs: Configs = {}
    seen: set[Path] = set()
    for name in [".bazelrc", *named]:
        _read(workspace / name, workspace, configs, seen)
    return configs


def _read(path: Path, workspace: Path, configs: Configs, seen: set[Path]) -> None:
    if not path.is_file() or path.resolve() in seen:
        return
    seen.add(path.resolve())
    for line, (command, *arguments) in _statements(path):
        if command in ("import", "try-import") and arguments:
            target = workspace / arguments[0].replace("%workspace%", str(workspace))
            if command == "import" and not target.exists():
                problem = f"the imported file {arguments[0]} does not exist."
                raise UsageError(problem, "Create it, or use try-import.", f"{path}:{line}")
            _read(target, workspace, configs, seen)
        elif ":" in command:
            uses = configs.setdefault(command.partition(":")[2], [])
            uses += [(name, path, line) for name in configs_in(arguments)]


def _statements(path: Path) -> Iterable[tuple[int, list[str]]]:
    line = 1
    for text in re.split(r"(?<!\\)\n", path.read_text(encoding="utf-8-sig", errors="replace")):
        joined = text.replace("\\\n", "")
        try:
            words = shlex.split(joined, comments=True) if re.search("['\"]", joined) else None
        except ValueError:  # Bazel lets the end of the line close a quote.
            words = None
        if words := words or joined.partition("#")[0].split():
            yield line, words
        line += text.count("\n") + 1
