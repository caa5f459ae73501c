"""The command line. It parses and prints; each command imports what it needs when it runs."""

import io
import sys
from typing import Any

import click

from recbench import __version__
from recbench.cli import boards, inspecting, plugins, recommending
from recbench.messages import UsageError, explain, printable
from recbench.registry import hooks
from recbench.registry.discovery import Plugins


class _Commands(click.Group):
    """Our commands, and those that plugins add."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._add_from(hooks.COMMAND_ENTRY_POINTS)
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for group in (hooks.COMMAND_ENTRY_POINTS, hooks.ENTRY_POINTS):
            if cmd_name not in self.commands:
                self._add_from(group)
        return self.commands.get(cmd_name)

    def _add_from(self, group: str) -> None:
        for command, _ in Plugins([group]).offers("recbench_commands", click.Command):
            self.commands.setdefault(command.name, command)


_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"]}


@click.group(cls=_Commands, context_settings=_SETTINGS)
@click.version_option(__version__, message="recbench %(version)s")
def cli() -> None:
    """Find the best recommender for your data. Start with `recbench compare`."""


for _command in (
    boards.compare,
    boards.report,
    recommending.predict,
    recommending.recommend,
    inspecting.describe,
    inspecting.list_components,
    plugins.check,
    plugins.new_plugin,
):
    cli.add_command(_command)


def main() -> None:
    """Exit with 0, with 1 when a model failed, or with 2 for a mistake in the call or the data."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(cli.main(prog_name="recbench", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except UsageError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(explain(error), 2)
    except click.Abort:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {printable(' '.join(message.splitlines()))}", err=True)
    sys.exit(status)
