"""The list of commands, and the one place where a failure becomes a message and an exit code."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

import taskmill
from taskmill.cli import (
    build,
    curate_advantages_attribute,
    export,
    init_preview,
    play,
    push_pull,
    report_query,
    rollout,
    serve,
    stats_show,
    verify_doctor,
    versions_diff_prune,
)
from taskmill.cli.terminal import note, say
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.telemetry import switch_off

INTERRUPTED = 130

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    build.build,
    init_preview.init,
    init_preview.preview,
    verify_doctor.doctor,
    stats_show.stats,
    stats_show.show,
    play.play,
    verify_doctor.verify,
    push_pull.push,
    push_pull.pull,
    versions_diff_prune.versions,
    versions_diff_prune.diff,
    report_query.query,
    report_query.report,
    versions_diff_prune.prune,
    serve.serve,
    export.export,
    rollout.rollout,
    curate_advantages_attribute.curate,
    curate_advantages_attribute.advantages,
    curate_advantages_attribute.attribute,
):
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


def run() -> int:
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
