"""What a native binary says of where it runs: ELF, Mach-O and PE."""

import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

_ELF, _PE, _UNIVERSAL = b"\x7fELF", b"MZ", b"\xca\xfe\xba\xbe"
_MACH_HEADER_SIZES = {b"\xcf\xfa\xed\xfe": 32, b"\xce\xfa\xed\xfe": 28}
# By machine, bits and little-endianness. Code for any other, such as a GPU, is only data here.
_ELF_MACHINES = {
    ("EM_386", 32, True): "i686",
    ("EM_AARCH64", 64, True): "aarch64",
    ("EM_ARM", 32, True): "armv7l",
    ("EM_LOONGARCH", 64, True): "loongarch64",
    ("EM_PPC64", 64, False): "ppc64",
    ("EM_PPC64", 64, True): "ppc64le",
    ("EM_RISCV", 64, True): "riscv64",
    ("EM_S390", 64, False): "s390x",
    ("EM_X86_64", 64, True): "x86_64",
}
_MACH_MACHINES = {7: "i386", 0x01000007: "x86_64", 0x0100000C: "arm64"}
_PE_MACHINES = {0x14C: "x86", 0x8664: "amd64", 0xAA64: "arm64"}
_MH_OBJECT, _MH_DSYM = 1, 10
_LC_RPATH, _LC_VERSION_MIN_MACOSX, _LC_BUILD_VERSION = 0x8000001C, 0x24, 0x32
_MOST_SLICES = 20  # A Java class has the magic of a universal file, then a version above this.


class Binary(NamedTuple):
    name: str
    system: str  # Linux, macOS or Windows. Empty if the file is damaged.
    machine: str = ""
    rpath: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()  # Shared libraries.
    versions: tuple[tuple[str, str], ...] = ()  # Such as libc.so.6 and GLIBC_2.17.
    soname: str = ""
    macos: tuple[int, int] = (0, 0)  # The oldest that it runs on.


def is_binary(start: bytes) -> bool:
    return start.startswith((_ELF, _PE, _UNIVERSAL, *_MACH_HEADER_SIZES))


def read_binaries(name: str, file: IO[bytes]) -> tuple[Binary, ...]:
    """The programs and libraries in a file for which `is_binary` holds."""
    file.seek(0)
    magic = file.read(4)
    try:
        if magic == _ELF:
            return tuple(_elf(name, file))
        return tuple(_pe(name, file) if magic.startswith(_PE) else _mach(name, file, 0))
    except Exception:  # pyelftools lets errors of many kinds through.
        return () if magic.startswith(_PE) else (Binary(name, ""),)  # Text can begin with MZ.


def _at(file: IO[bytes], offset: int, layout: str) -> tuple[Any, ...]:
    file.seek(offset)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _elf(name: str, file: IO[bytes]) -> Iterator[Binary]:
    from elftools.elf.elffile import ELFFile

    elf: Any = ELFFile(file)
    machine = _ELF_MACHINES.get((elf["e_machine"], elf.elfclass, elf.little_endian))
    if not machine or elf["e_type"] not in ("ET_DYN", "ET_EXEC"):
        return
    segments = [segment for segment in elf.iter_segments("PT_DYNAMIC") if segment["p_filesz"]]
    tags = [tag for segment in segments for tag in segment.iter_tags()]

    def values(*kinds: str) -> list[str]:
        return [getattr(tag, kind) for kind in kinds for tag in tags if hasattr(tag, kind)]

    versions = tuple(
        (library.name, version.name)
        for section in elf.iter_sections("SHT_GNU_verneed")
        for library, wanted in section.iter_versions()
        for version in wanted
    )
    rpath = tuple(entry for path in values("rpath", "runpath") for entry in path.split(":"))
    needed, soname = tuple(values("needed")), "".join(values("soname"))
    yield Binary(name, "Linux", machine, rpath, needed, versions, soname)


def _pe(name: str, file: IO[bytes]) -> Iterator[Binary]:
    (start,) = _at(file, 0x3C, "<I")
    signature, machine = _at(file, start, "<4sH")
    # A .NET assembly says x86 and runs anywhere. Its sign is the directory of its runtime.
    managed = _PE_MACHINES.get(machine) == "x86" and _at(file, start + 232, "<I")[0]
    if signature == b"PE\0\0" and machine in _PE_MACHINES and not managed:
        yield Binary(name, "Windows", _PE_MACHINES[machine])


def _mach(name: str, file: IO[bytes], start: int) -> Iterator[Binary]:
    magic, count = _at(file, start, ">4sI")
    if magic == _UNIVERSAL and not start and count <= _MOST_SLICES:
        for index in range(count):
            yield from _mach(name, file, _at(file, 8 + 20 * index, ">8xI")[0])
    if magic not in _MACH_HEADER_SIZES:
        return
    cpu, kind, commands = _at(file, start, "<4xI4xII")
    if cpu not in _MACH_MACHINES or kind in (_MH_OBJECT, _MH_DSYM):
        return
    offset, rpath, oldest = start + _MACH_HEADER_SIZES[magic], [], 0
    for _ in range(min(commands, 65536)):
        command, size, first = _at(file, offset, "<III")
        if command == _LC_RPATH:
            file.seek(offset + first)
            rpath.append(file.read(4096).partition(b"\0")[0].decode(errors="replace"))
        elif command in (_LC_VERSION_MIN_MACOSX, _LC_BUILD_VERSION):
            oldest = first if command == _LC_VERSION_MIN_MACOSX else _at(file, offset, "<12xI")[0]
        offset += size
    macos = (oldest >> 16, oldest >> 8 & 0xFF)
    yield Binary(name, "macOS", _MACH_MACHINES[cpu], tuple(rpath), macos=macos)
