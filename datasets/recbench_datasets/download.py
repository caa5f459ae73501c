"""Fetching a dataset's files, so that a failure leaves nothing that looks whole."""

import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

import pooch

import recbench


def download(addresses: Mapping[str, str], wanted: Collection[str | None], folder: Path) -> None:
    """Put the `wanted` files into `folder`, from addresses that come with their sha256."""
    folder.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("ERROR")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for address, checksum in addresses.items():
            file = _fetch(address, checksum, Path(scratch), folder)
            if file.suffix == ".zip":
                _unpack(file, wanted)
        for file in Path(scratch).iterdir():
            if file.name in wanted:
                file.replace(folder / file.name)


def _fetch(address: str, checksum: str, scratch: Path, folder: Path) -> Path:
    name = PurePosixPath(address).name
    try:
        return Path(
            pooch.retrieve(address, checksum, name, scratch, progressbar=sys.stderr.isatty())
        )
    except (OSError, ValueError) as error:
        raise recbench.UsageError(
            f"Could not download {address} ({_cause(error)}). Fetch it by hand, and put its "
            f"unpacked files in {folder}, or in $RECBENCH_DATA/{folder.name}."
        ) from error


def _cause(error: Exception) -> str:
    if failed := re.search(r"certificate verify failed:? ?([\w -]*)", str(error)):
        return f"its certificate is at fault: {failed[1].strip() or 'it is not trusted'}"
    return "its checksum is wrong" if type(error) is ValueError else type(error).__name__


def _unpack(path: Path, wanted: Collection[str | None]) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if (name := PurePosixPath(member).name) in wanted:
                with archive.open(member) as source, path.with_name(name).open("wb") as target:
                    shutil.copyfileobj(source, target)
