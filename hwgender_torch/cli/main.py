"""The `hwgender` command. Help and mistakes are answered before anything heavy is imported."""

import argparse
import atexit
import gc
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from typing import NoReturn

from hwgender_torch import __version__
from hwgender_torch.cli.messages import show_messages
from hwgender_torch.config import COMMAND_VARIABLE
from hwgender_torch.errors import InputError, cause_of
from hwgender_torch.workflows.commands import COMMANDS, Command
from hwgender_torch.workflows.settings import SETTINGS

log = logging.getLogger(__name__)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str, usage: str) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, [], formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`")


def _main_parser() -> _Parser:
    summaries = "".join(f"\n  {name:<13}{command.summary}" for name, command in COMMANDS.items())
    parser = _Parser(
        "hwgender",
        f"Texture descriptors and experiments for research on handwriting.\n\ncommands:{summaries}",
        "`hwgender COMMAND --help` gives examples and keys.",
        "hwgender COMMAND [key=value ...]",
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=__version__)
    return parser


def command_help(command: Command) -> str:
    examples = [f"  hwgender {command.name} {example}".rstrip() for example in command.examples]
    described = {key: setting.description for key, setting in SETTINGS.items()}
    keys = [f"  {key:<18}{described.get(key, 'a preset, such as fast')}" for key in command.keys]
    return "\n".join(["keys:", *keys, "", "examples:", *examples])


def _command_parser(command: Command) -> _Parser:
    prog = f"hwgender {command.name}"
    usage = f"{prog} {'RUN_OR_SWEEP... ' if command.name == 'compare' else ''}[key=value ...]"
    parser = _Parser(prog, command.summary, command_help(command), usage)
    parser.add_argument("arguments", nargs="*", help=argparse.SUPPRESS)
    if command.reads("data.root"):
        add = parser.add_argument
        add("-m", "--multirun", action="store_true", help="sweep over values given as key=a,b")
        add(
            "-c", "--cfg", choices=["job", "hydra", "all"], help="print settings instead of running"
        )
        add("-cd", "--config-dir", metavar="DIR", help="your own experiment/, features/, ...")
        add("-cp", "--config-path", metavar="DIR", help="start from DIR/config.yaml, a run's say")
        add("-cn", "--config-name", metavar="NAME", default="config", help="start from NAME.yaml")
        add("-p", "--package", help="with --cfg, print only this key")
        add("-i", "--info", nargs="?", const="all", help="Hydra's account of its set-up")
        add("--hydra-help", action="store_true", help=argparse.SUPPRESS)
        add("--resolve", action="store_true", help=argparse.SUPPRESS)  # --cfg job always resolves.
    return parser


def _run(argv: Sequence[str]) -> int:
    if {"-sc", "--shell-completion"} & {*argv}:
        from hwgender_torch.cli.dispatch import complete

        return complete([word for word in argv if word not in COMMANDS])
    command = COMMANDS[_main_parser().parse_args(argv[:1] or ["--help"]).command]
    options = _command_parser(command).parse_intermixed_args(argv[1:])
    from hwgender_torch.cli.dispatch import dispatch  # Hydra takes a moment to import.

    return dispatch(command, options)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 failed or incomplete, 2 a mistake in the input, 130 interrupted."""
    if argv is None:
        # Importing torch makes a million objects. Scanning them again and again costs a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # After each product, OpenBLAS's threads would spin on the cores that ours need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    show_messages()
    arguments = sys.argv[1:] if argv is None else argv
    os.environ[COMMAND_VARIABLE] = shlex.join(["hwgender", *arguments])
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        log.error("interrupted")
        return 130
    except Exception as error:
        if (cause := cause_of(error)) is None:
            raise
        log.error("%s", cause)
        return 2 if isinstance(error, InputError) else 1
    finally:
        os.environ.pop(COMMAND_VARIABLE, None)
