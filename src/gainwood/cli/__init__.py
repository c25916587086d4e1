"""The command line: parse, call, print."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

import gainwood
from gainwood.errors import InputError
from gainwood.text import plain

#: Each is a function of that name, in a module of that name.
COMMANDS = {
    "fit": "Grow a tree, score it on unseen rows and look for leaks.",
    "predict": "Predict every row of a table.",
    "show": "Show a saved tree as text, rules, a picture or a report.",
    "explain": "Say why one row gets its prediction.",
    "export": "Write the tree as SQL, Python, ONNX or DOT.",
    "check": "Compare new rows with the training rows.",
    "edit": "Force a split, or make a node a leaf.",
    "audit": "Look for columns that give the answer away.",
    "gain": "Score splits from class counts, with the working.",
    "splits": "Rank every column's best split, beside chance.",
    "steps": "Show how a tree grows, node by node.",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gainwood {gainwood.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Decision trees that people can read, check and ship.

    Start with: gainwood fit DATA --target COLUMN
    """


def build(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        command = getattr(importlib.import_module(f"gainwood.cli.{name}"), name)
        # Counts that start with a minus sign are for `gain` to refuse, with the reason.
        app.command(short_help=COMMANDS[name], context_settings={"ignore_unknown_options": name == "gain"})(command)
    return app


def main() -> None:
    """The `gainwood` program. It owns its process, and so may trade what it never uses for a quick start."""
    # Numba would import SciPy's linear algebra to see whether it is there, which takes as long as a small fit.
    sys.modules.setdefault("scipy.linalg.cython_blas", None)  # type: ignore[arg-type]
    gc.set_threshold(500_000)  # imports make many objects and hardly any garbage
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


def run(arguments: list[str]) -> None:
    """Always ends in SystemExit: 0 done, 1 a requested check failed, 2 bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    chosen = tuple(name for name in arguments[:1] if name in COMMANDS)
    try:
        build(chosen or COMMANDS)(arguments, prog_name="gainwood")
    except InputError as error:
        print(f"error: {plain(error)}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
