"""ci_sanity's job beside pre-commit: 30,000 files, 10 of them staged, three checks that do nothing.

benchmarks/run.sh checks
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import ROOT, conclude, ratio

FILES, CHANGED, NAMES = 30_000, 10, ("one", "two", "three")


def git(*words: str) -> None:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", *identity, "-c", "gc.auto=0", *words], check=True)


def make_repository() -> None:
    files = [Path(f"part{n // 1000}/package{n // 20}/file{n}.py") for n in range(FILES)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x = 1\n")
    checks = {name: {"files": "*.py", "run": 'true "$@"'} for name in NAMES}
    Path("tfci.yaml").write_text(json.dumps({"checks": checks}))
    hook = {"entry": "true", "language": "system", "files": r"\.py$"}
    hooks = [{"id": name, "name": name, **hook} for name in NAMES]
    Path(".pre-commit-config.yaml").write_text(
        json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})
    )
    Path(".gitignore").write_text("/build_output/\n")
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all")
    git("commit", "--quiet", "--message=Start")
    git("switch", "--quiet", "--create", "change")
    for file in files[:: FILES // CHANGED]:
        file.write_text("x = 2\n")
    time.sleep(1)  # git reads again each file that is as new as its index.
    git("add", "--all")


def compare() -> dict[str, bool]:
    toolchain = [str(ROOT / "utilities/bin/toolchain"), "pre-commit"]
    peer = [f"{subprocess.check_output(toolchain, text=True).strip()}/bin/pre-commit", "run"]
    job = ["run", "code_check_changed_files", "--set", "TFCI_DOCKER_ENABLE=0"]
    ours = [str(ROOT / "utilities/bin/tfci"), *job]
    goals = ratio("ci_sanity's job / pre-commit run", ours, peer, 1, rounds=20)
    counts = json.loads(Path("build_output/result.json").read_text())["counts"]
    passes = subprocess.check_output(peer, text=True).count("Passed")
    return goals | {"both ran every check": counts["passed"] == passes == len(NAMES)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("TFCI", None)
        os.environ["TFCI_HISTORY_FILE"] = f"{folder}/history.sqlite3"
        os.environ["PRE_COMMIT_HOME"] = f"{folder}/pre-commit"
        Path(folder, "repository").mkdir()
        os.chdir(f"{folder}/repository")
        make_repository()
        conclude(compare())
