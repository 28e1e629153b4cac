"""tensorlet's plain and threaded matmuls beside NumPy's, on square float32 matrices.

benchmarks/run.sh matmul [SIZE...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, conclude

FRAMEWORK = ROOT / "framework"
BUILDS = {"threaded": ["--config=matmul_threaded"], "plain": []}
ROUNDS = 3
# The threaded one is to take at most this many times NumPy's time, and this share of the plain's.
GOALS = {"NumPy": 3, "plain": 0.25}

# Each side has a process to itself, because NumPy's threads go on spinning after a product.
TIMER = """
import sys, time
import numpy as np
side, size = sys.argv[1], int(sys.argv[2])
x, y = a, b = np.random.default_rng(0).random((2, size, size), "float32")
if side != "NumPy":
    sys.path.insert(0, side)
    import tensorlet as tf
    a, b = tf.constant(x), tf.constant(y)
times = []
while len(times) < 2 or sum(times) < 0.3:
    start = time.perf_counter()
    product = a @ b
    times.append(time.perf_counter() - start)
np.testing.assert_allclose(product, x @ y, rtol=1e-4)
print(min(times))
"""


def build(options: list[str], folder: Path) -> Path:
    """Copies the package with one build's libraries, which the next build would replace."""
    libraries = ["//tensorlet/c:libraries", "//tensorlet/core/kernels:libram_filesystem.so"]
    bazel = ["bazel", "build", "--config=release_cpu_linux", *options, *libraries]
    subprocess.run(bazel, cwd=FRAMEWORK, check=True)
    shutil.copytree(FRAMEWORK / "tensorlet", folder / "tensorlet")
    for place in "tensorlet/c", "tensorlet/core/kernels":
        for library in (FRAMEWORK / "bazel-bin" / place).glob("*.so"):
            shutil.copy(library, folder / place)
    return folder


def compare(python: Path, sides: dict[str, str | Path], size: int) -> dict[str, bool]:
    rounds = [
        {
            name: float(subprocess.check_output([python, "-I", "-c", TIMER, side, str(size)]))
            for name, side in sides.items()
        }
        for _ in range(ROUNDS)
    ]
    took = {name: statistics.median(times[name] for times in rounds) for name in sides}
    for name, seconds in took.items():
        print(f"{size:5} {name:9}{seconds * 1e3:9.2f} ms{seconds / took['NumPy']:7.1f} x NumPy")
    ratios = {peer: took["threaded"] / took[peer] for peer in GOALS}
    return {
        f"{size}: threaded / {peer} = {ratios[peer]:.2f}, goal {goal}": ratios[peer] <= goal
        for peer, goal in GOALS.items()
    }


def main(sizes: list[int]) -> None:
    prefix = subprocess.check_output(["toolchain", "python", "3.11"], text=True).strip()
    goals = {}
    with tempfile.TemporaryDirectory() as scratch:
        built = {name: build(options, Path(scratch, name)) for name, options in BUILDS.items()}
        for size in sizes:
            goals |= compare(Path(prefix, "bin", "python"), {"NumPy": "NumPy", **built}, size)
    conclude(goals)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [256, 1024])
