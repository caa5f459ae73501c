"""The folder behind `--out`: each job as it ends, then the board."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.running.experiment import FORMAT, Experiment, in_memory
from recbench.running.job import Result
from recbench.tasks.base import Score

EXPERIMENT, RESULTS, SCORES, PAGE = (
    "experiment.toml",
    "results.json",
    "scores.parquet",
    "index.html",
)
_MANIFEST, _ORIGINAL = "jobs/manifest.json", "jobs/original-experiment.toml"


class Store:
    def __init__(self, folder: Path, *, resume: bool, source: Path | None = None) -> None:
        """`source` is the experiment file being run, which may lie in the folder."""
        self.folder = folder
        present = [n for n in (RESULTS, "jobs", SCORES, PAGE, EXPERIMENT) if (folder / n).exists()]
        if EXPERIMENT in present and source and source.samefile(folder / EXPERIMENT):
            present.remove(EXPERIMENT)
        if present and not resume:
            raise UsageError(
                f"{folder} already holds {present[0]}. Add --resume, or choose another folder."
            )

    def earlier_models(self, protocol: dict[str, Any]) -> dict[str, str]:
        """The label and full spec of each model here. Results of another protocol are refused."""
        path = next((p for n in (_MANIFEST, RESULTS) if (p := self.folder / n).exists()), None)
        if path is None:
            return {}
        try:
            earlier = json.loads(path.read_bytes())
            differing = [key for key in protocol if earlier["protocol"][key] != protocol[key]]
            models = {row["model"]: row["resolved"] for row in earlier["rows"]}
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"Cannot resume: {path} is damaged, or is not recbench's.") from None
        if differing:
            raise UsageError(
                f"Cannot resume: the results in {self.folder} differ from this run in their "
                f"{' and '.join(differing)}. Choose another folder."
            )
        return models

    def begin(
        self, experiment: Experiment, protocol: dict[str, Any], specs: Mapping[str, str]
    ) -> Experiment:
        """Record what is about to run. Returns the experiment as the folder has it."""
        rows = [{"model": label, "resolved": spec} for label, spec in specs.items()]
        files = {
            _MANIFEST: json.dumps({"format": FORMAT, "protocol": protocol, "rows": rows}).encode()
        }
        for name in ("data", "test"):
            if in_memory(source := getattr(experiment, name)):
                path = self.folder.resolve() / f"jobs/{name}.parquet"
                files[f"jobs/{path.name}"] = _as_parquet(source)
                experiment = replace(experiment, **{name: path})  # type: ignore[arg-type]
        files[EXPERIMENT] = experiment.to_toml(self.folder).encode()
        if (own := self.folder / EXPERIMENT).exists() and not self.has_jobs:
            files[_ORIGINAL] = own.read_bytes()  # the user wrote it, perhaps with comments
        self.write(files)
        return experiment

    @property
    def has_jobs(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    def save(self, spec: str, label: str, fold: int, result: Result) -> None:
        values = [{name: score.value for name, score in row.items()} for row in result.scores]
        arrays: dict[str, Any] = {
            f"{variant}-{index}": score.statistics
            for variant, row in enumerate(result.scores)
            for index, score in enumerate(row.values())
            if score.statistics is not None
        }
        buffer = io.BytesIO()
        np.savez(buffer, result=json.dumps({**vars(result), "scores": values}), **arrays)
        self.write({_job_name(spec, label, fold): buffer.getvalue()})

    def load(self, spec: str, label: str, fold: int) -> Result | None:
        """A saved job, or None if it is missing or damaged."""
        try:
            with np.load(self.folder / _job_name(spec, label, fold), allow_pickle=False) as saved:
                fields = json.loads(str(saved["result"]))
                scores = [
                    {
                        name: Score(row[name], saved.get(f"{variant}-{i}"))
                        for i, name in enumerate(row)
                    }
                    for variant, row in enumerate(fields["scores"])
                ]
                return replace(Result(**fields), scores=scores)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, files: Mapping[str, bytes]) -> None:
        """All of the files, or none: each is renamed into place once all are on the disk."""
        drafts = {self.folder / f"{name}.part": self.folder / name for name in files}
        try:
            for draft, content in zip(drafts, files.values(), strict=True):
                draft.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for draft, path in drafts.items():
                draft.replace(path)
        except OSError as error:
            for draft in drafts:
                with suppress(OSError):
                    draft.unlink()
            raise UsageError(
                f"Cannot write to {self.folder}: {error.strerror}. "
                "Earlier results are whole; go on with --resume."
            ) from error


def _job_name(spec: str, label: str, fold: int) -> str:
    key = hashlib.sha256(json.dumps([label, spec]).encode()).hexdigest()[:16]
    return f"jobs/{key}-{fold}.npz"


def _as_parquet(frame: object) -> bytes:
    """Rows that are in no file yet, which a rerun needs."""
    import pyarrow as pa
    from pyarrow import parquet

    from recbench.reading.columns import ROLES
    from recbench.reading.files import read_table

    table = read_table(frame.to_frame() if isinstance(frame, Ratings) else frame)
    buffer = io.BytesIO()
    parquet.write_table(
        pa.table(list(table.columns), list(table.names or ROLES)[: len(table.columns)]), buffer
    )
    return buffer.getvalue()
