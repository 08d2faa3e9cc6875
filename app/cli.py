"""The command line: its commands, and one line for whatever goes wrong."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from icdseq.commands.terminal import say
from icdseq.corpora.atomic import clear_abandoned
from icdseq.corpora.errors import IcdseqError

# The extra of setup.cfg that brings each optional library.
_EXTRAS = dict.fromkeys(["torch", "onnx", "polib", "sentencepiece"], "train") | dict.fromkeys(
    ["fastapi", "starlette", "pydantic", "uvicorn"], "serve"
)

# Each command, with its module in icdseq.commands.
_NAMES = ("code", "select", "tabulate", "train", "prepare", "score", "audit", "serve", "info", "fairseq")
_COMMANDS = {name: name for name in _NAMES} | {"evaluate": "score"}


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"icdseq {version('icdseq')}")
        raise typer.Exit


def _icdseq(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Code death-certificate text to ICD-10."""


def _application(wanted: str) -> typer.Typer:
    """Only the wanted command is set up, because all of them would take a fifth of a cold start."""
    # A traceback with local variables would print certificate text.
    # Its rich help would show a flag as if it took a value.
    app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_icdseq)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        module = import_module(f"icdseq.commands.{_COMMANDS[name]}")
        if name == "fairseq":
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


class _Stopped(BaseException):
    """Like KeyboardInterrupt, which typer would swallow, it unwinds and so removes half-written files."""


def main() -> None:
    gc.set_threshold(200_000)  # Files become millions of small tuples, none of them in a cycle.
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, _stop)
    clear_abandoned()
    try:
        try:
            _application("".join(sys.argv[1:2]))(prog_name="icdseq")
        except SystemExit as ending:
            if isinstance(ending.__context__, BrokenPipeError):  # typer would exit without a word
                raise ending.__context__ from None
            raise
        finally:
            if "torch" not in sys.modules:  # Its extensions would report frozen objects as leaks.
                gc.freeze()  # which spares a last collection at exit
            sys.stdout.flush()
    except IcdseqError as error:
        _fail(str(error))
    except _Stopped as stop:
        _fail("interrupted", 128 + stop.args[0])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        _fail("the reader of the output closed the pipe", 141)
    except OSError as error:
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        _fail(f"this needs {error.name}; in icdseq's source folder, run: pip install '.[{_EXTRAS[error.name]}]'")


def _stop(signal_number: int, _: object) -> NoReturn:
    raise _Stopped(signal_number)


def _fail(message: str, status: int = 1) -> NoReturn:
    say(f"icdseq: {message}")
    sys.exit(status)
