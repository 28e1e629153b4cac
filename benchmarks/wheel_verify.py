"""The static checks of a large wheel, beside `python -m zipfile -t`.

benchmarks/run.sh wheel_verify [MEGABYTES]

The wheel has TensorFlow's shape: one library holds most of it, among thousands of headers.
"""

import base64
import hashlib
import os
import random
import struct
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from harness import TFCI, conclude, measure, ratio

TAG = "py3-none-manylinux_2_39_x86_64"
INFO = "large-1.0.dist-info"


def make_wheel(folder: Path, megabytes: int) -> Path:
    path, rows = folder / f"large-1.0-{TAG}.whl", []
    # Deflate shrinks it about as it does machine code, to a third.
    dice = random.Random(0)
    words = [dice.randbytes(dice.randint(3, 16)) for _ in range(1500)]
    code = b"".join(dice.choices(words, k=100_000))

    def library(share: float) -> Iterator[bytes]:
        """Half of it is in a segment of data, which the checks must copy aside."""
        start = b"\x7fELF\2\1\1"
        header = struct.pack("<16sHH12xQ14xHH6x", start, 3, 62, 64, 56, 1)
        size = int((megabytes * 1e6 * share - path.stat().st_size) * 1.5)
        yield header + struct.pack("<II24xQ16x", 1, 4, max(size, 0))
        while path.stat().st_size < megabytes * 1e6 * share:
            yield code

    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as wheel:

        def add(name: str, chunks: Iterable[bytes]) -> None:
            digest, size = hashlib.sha256(), 0
            with wheel.open(name, "w") as member:
                for chunk in chunks:
                    digest.update(chunk)
                    size += member.write(chunk)
            encoded = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
            rows.append(f"{name},sha256={encoded},{size}\n")

        for n in range(megabytes * 30):
            add(f"large/include/h{n}.h", [code[n : n + 8000]])
        for n, share in enumerate((0.85, 0.95, 0.97, 0.98, 0.99, 1)):
            add(f"large/lib{n}.so", library(share))
        headers = "Metadata-Version: 2.1\nName: large\nVersion: 1.0\n"
        add(f"{INFO}/METADATA", [f"{headers}\nLarge\n=====\n".encode()])
        add(f"{INFO}/WHEEL", [f"Wheel-Version: 1.0\nTag: {TAG}\n".encode()])
        wheel.writestr(f"{INFO}/RECORD", f"{''.join(rows)}{INFO}/RECORD,,\n")
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("TFCI", None)
        os.chdir(folder)
        wheel = make_wheel(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 300)
        ours, peer = (
            [*TFCI, "wheel", "verify", wheel],
            [sys.executable, "-m", "zipfile", "-t", wheel],
        )
        name = f"{wheel.stat().st_size / 1e6:.0f} MB wheel: tfci wheel verify / zipfile -t"
        goals = ratio(name, ours, peer, 1.5, rounds=3)
        mib = measure(ours).mib
        conclude(goals | {f"peak memory: {mib:.0f} MiB, goal under 100": mib < 100})
