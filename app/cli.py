"""The command line: its commands, and one line for whatever goes wrong."""

import gc
import os
import signal
import sys
from typing import NoReturn

import typer

from icdseq.commands import audit, code, fairseq, info, prepare, score, serve, train
from icdseq.commands.terminal import say
from icdseq.corpora.errors import IcdseqError

# The extra of setup.cfg that brings each optional library.
_EXTRAS = dict.fromkeys(["torch", "onnx", "polib", "sentencepiece"], "train") | dict.fromkeys(
    ["fastapi", "starlette", "pydantic", "uvicorn"], "serve"
)

# A traceback with local variables would print certificate text.
app = typer.Typer(
    help="Code death-certificate text to ICD-10.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    code.code,
    train.train,
    prepare.prepare,
    score.score,
    score.evaluate,
    audit.audit,
    serve.serve,
    info.info,
):
    app.command()(command)
app.add_typer(fairseq.app, name="fairseq")


class _Stopped(BaseException):
    """Like KeyboardInterrupt, which typer would swallow, it unwinds and so removes half-written files."""


def main() -> None:
    gc.set_threshold(200_000)  # Files become millions of small tuples, none of them in a cycle.
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, _stop)
    try:
        try:
            app(prog_name="icdseq")
        except SystemExit as ending:
            if isinstance(ending.__context__, BrokenPipeError):  # typer would exit without a word
                raise ending.__context__ from None
            raise
        finally:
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
