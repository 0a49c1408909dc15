"""The list of commands, and the one place where a failure becomes a message and an exit code."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

import taskmill
from taskmill.cli.audit_retract import audit, retract
from taskmill.cli.build import build
from taskmill.cli.export_serve import export, serve
from taskmill.cli.init import init
from taskmill.cli.installs import require_install
from taskmill.cli.play import play
from taskmill.cli.prepare import prepare
from taskmill.cli.preview import preview
from taskmill.cli.push_pull import pull, push
from taskmill.cli.rollout_and_analysis import advantages, attribute, curate, rollout
from taskmill.cli.stats_show_report_query import query, report, show, stats
from taskmill.cli.terminal import note, say
from taskmill.cli.verify_doctor import doctor, verify
from taskmill.cli.versions_diff_prune import diff, prune, versions
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.telemetry import switch_off

INTERRUPTED = 130

# In the order of --help.
_BUILD_COMMANDS = (build, init, preview, doctor)
_TASK_COMMANDS = (stats, show, play, verify, audit)
_VERSION_COMMANDS = (push, pull, versions, diff, query, report, retract, prune)
_TRAINING_COMMANDS = (prepare, serve, export, rollout, curate, advantages, attribute)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (*_BUILD_COMMANDS, *_TASK_COMMANDS, *_VERSION_COMMANDS, *_TRAINING_COMMANDS):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Turns databases and tables into versioned corpora of verifiable tasks for RL trainers."""
    if version:
        say(f"taskmill {taskmill.__version__}")
        raise typer.Exit
    if not context.invoked_subcommand:
        say(context.get_help())
        raise typer.Exit(2)
    require_install(context.invoked_subcommand)


def run() -> int:
    """Runs the command in `sys.argv`, and returns the exit code. A failure prints one short message."""
    switch_off()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = app(prog_name="taskmill", standalone_mode=False) or 0
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except typer.TyperException as error:
        return _fail(f"{error.format_message()}\nSee `taskmill --help`, or a command's own --help.", 2)
    except TaskmillError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except Exception as error:
        if os.environ.get("TASKMILL_DEBUG"):
            raise
        cause = " ".join(str(error).split())
        return _fail(f"{type(error).__name__}: {cause:.300}\nSet TASKMILL_DEBUG=1 to see where it arose.", 1)
    if code == INTERRUPTED:
        note("Interrupted. Nothing was left half-written.")
    return code


def _fail(message: str, code: int) -> int:
    note(f"error: {message}")
    return code
