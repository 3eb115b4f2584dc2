"""The list of commands. Each is loaded, and its flags built, only when it is asked for."""

from collections.abc import Iterable
from typing import Any

import click

import poolwise
from poolwise.api.registry import COMMANDS, PLAN, PLANS, Entry

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


def _examples(entry: Entry) -> str:
    return "\b\nExample:\n" + "\n".join(f"  poolwise {entry.name} {example}" for example in entry.examples)


def _built(name: str, entry: Entry) -> click.Command:
    from poolwise.api.command import description_of
    from poolwise.cli.flags import parameters_of
    from poolwise.cli.running import run

    def callback(**flags: Any) -> None:
        run(entry.function, flags)

    return click.Command(name, _HELP, callback, parameters_of(entry), description_of(entry.function), _examples(entry))


class _Commands(click.Group):
    def __init__(self, name: str, entries: Iterable[Entry], **settings: Any) -> None:
        super().__init__(name, context_settings=_HELP, **settings)
        self._entries = {entry.name.split()[-1]: entry for entry in entries}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._entries)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in self._entries.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = self._entries.get(cmd_name)
        if entry is PLAN:
            return _Commands(cmd_name, PLANS, help=PLAN.summary, epilog=_examples(PLAN))
        return _built(cmd_name, entry) if entry else None


root = click.version_option(poolwise.__version__)(
    _Commands(
        "poolwise",
        [PLAN if entry in PLANS else entry for entry in COMMANDS],
        help="Estimate prevalence from pooled (group) tests.",
        epilog=_examples(COMMANDS[0]),
    )
)
