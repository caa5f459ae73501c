"""Values as one file: a plain ZIP of a manifest and `.npy` arrays, which are mapped into memory."""

import io
import json
import math
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from recbench.arrays import Array
from recbench.data.packing import FORMS, Form, Packer, Unpacker
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, explain, is_out_of_memory

FORMAT = 1
MANIFEST = "manifest.json"
STORED_DATA = ".ratings.npz"
_ALIGNMENT = 64
_HEADER, _ZIP64_FIELD, _PADDING_FIELD = 30, 20, 0xD935


class Unreadable(UsageError):
    """A file is whole, but cannot be read here."""


def write_archive(
    file: IO[bytes], kind: str, content: object, forms: dict[str, Form] = FORMS, **about: object
) -> None:
    """`about` is for a person who opens the manifest."""
    packer = Packer(forms)
    packed = packer.pack(content)
    arrays = [_described(array) for array in packer.arrays]
    manifest = {"recbench": kind, "format": FORMAT, **about, "arrays": arrays, "content": packed}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for number, array in enumerate(packer.arrays):
            entry = zipfile.ZipInfo(f"{number}.npy")
            padding = -(file.tell() + _HEADER + len(entry.filename) + 4 + _ZIP64_FIELD) % _ALIGNMENT
            entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read_archive(path: Path, kind: str, forms: dict[str, Form] = FORMS) -> Any:
    """Every array is checked against the manifest. Call it inside `reading`."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        if archive.getinfo(MANIFEST).file_size > 100 * path.stat().st_size:
            raise ValueError("its manifest is far larger than the file")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["recbench"] != kind:
            raise Unreadable(f"it holds {manifest['recbench']}, and no {kind}")
        if manifest["format"] > FORMAT:
            raise Unreadable(f"it has format {manifest['format']}, which needs a newer recbench")
        if manifest["format"] != FORMAT:
            raise ValueError("it has no known format")
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        arrays = []
        for number, expected in enumerate(manifest["arrays"]):
            arrays.append(_mapped(mapped, archive.getinfo(f"{number}.npy")))
            if _described(arrays[-1]) != expected:
                raise ValueError(f"array {number} is not the one that was written")
    return Unpacker(forms, arrays).unpack(manifest["content"])


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Whatever a file holds, a failure is one line."""
    try:
        yield
    except Unreadable as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        if is_out_of_memory(error):
            raise
        cause = explain(error).removeprefix("ValueError: ").rstrip(".")
        raise UsageError(f"{path} is damaged, or is no recbench {kind} file ({cause}).") from None


def is_archive(path: Path) -> bool:
    """By its first bytes, so that one which was cut short still counts."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_HEADER + len(MANIFEST))
            return start.startswith(b"PK\3\4") and start.endswith(MANIFEST.encode())
    return False


def packed_ratings(ratings: Ratings) -> bytes:
    """The ratings whole: with their scale, weights, folds, groups and tables."""
    log = ratings.as_log()
    write_archive(
        buffer := io.BytesIO(), "ratings", log.replace(groups=log.groups and {**log.groups})
    )
    return buffer.getvalue()


def read_packed_ratings(path: Path) -> Ratings:
    with reading(path, "ratings"):
        return Ratings.of(read_archive(path, "ratings"))


def _described(array: Array) -> dict[str, Any]:
    checksum = zlib.crc32(array.ravel("K").view(np.uint8).data)
    layout = "C" if array.flags.c_contiguous else "F"
    return {"type": array.dtype.str, "shape": [*array.shape], "order": layout, "crc32": checksum}


def _mapped(mapped: mmap.mmap, entry: zipfile.ZipInfo) -> Array:
    lengths = struct.unpack_from("<HH", mapped, entry.header_offset + _HEADER - 4)
    mapped.seek(entry.header_offset + _HEADER + sum(lengths))
    np.lib.format.read_magic(mapped)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(mapped)
    # `frombuffer` refuses Python objects, and a size that passes the end of the file.
    flat = np.frombuffer(mapped, dtype, math.prod(shape), mapped.tell())
    return np.require(flat, requirements="A").reshape(shape, order="F" if by_column else "C")
