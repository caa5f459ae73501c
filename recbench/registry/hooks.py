"""The hooks through which a package offers its components."""

# mypy: disable-error-code=empty-body
from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    import recbench

ENTRY_POINTS = "recbench"
COMMAND_ENTRY_POINTS = "recbench.commands"
"""Plugins in this group are the only ones that `recbench --help` loads."""

hookimpl = pluggy.HookimplMarker("recbench")
hookspec = pluggy.HookspecMarker("recbench")


@hookspec
def recbench_datasets() -> Iterable[type[recbench.Dataset]]: ...
@hookspec
def recbench_splitters() -> Iterable[type[recbench.Splitter]]: ...
@hookspec
def recbench_metrics() -> Iterable[type[recbench.Metric]]: ...
@hookspec
def recbench_models() -> Iterable[type[recbench.Model]]: ...
@hookspec
def recbench_learners() -> Iterable[type[recbench.Learner]]: ...
@hookspec
def recbench_groupings() -> Iterable[type[recbench.Grouping]]: ...
@hookspec
def recbench_aggregators() -> Iterable[type[recbench.Aggregator]]: ...
@hookspec
def recbench_engines() -> Iterable[type[recbench.Engine]]: ...
@hookspec
def recbench_commands() -> Iterable[click.Command]: ...


@hookspec
def recbench_adapt(value: object) -> recbench.Component | None:
    """Wrap another library's object, such as a Surprise algorithm, so that it stands for a spec."""
