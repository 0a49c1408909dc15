"""The pandas code inside the sandbox. The fork server imports and warms pandas once, for every job."""

import ast
import io
import linecache
import mmap
import os
import site
import socket
import sys
import traceback
import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from taskmill.engines.processes.ipc import Channel, encode_outcome
from taskmill.engines.processes.limits import Limits
from taskmill.engines.python.value_to_table import to_tables
from taskmill.engines.results.cell_values import TooLargeError
from taskmill.engines.results.records import Failure
from taskmill.engines.sandbox.inside.fork_server import serve_sandboxes
from taskmill.engines.sandbox.inside.libc import set_inspectable
from taskmill.engines.sandbox.protocol import Isolation

_DISPLAY = {"width": 200, "max_columns": 100, "max_colwidth": 100, "max_rows": 100, "min_rows": 20}
_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # `str`
_AS_IN_NUMPY = {pa.int64(): "int64", pa.float64(): "float64", pa.timestamp("us"): "datetime64[us]"}
_TRACEBACK_FRAMES = 3
_REMEMBERED_SOURCES = 10_000

# Run once before any fork, so that no job pays for pandas' lazy imports and first calls.
_WARM_UP = """
rows = t[(t["n"] > 0) & t["s"].isin(["a"]) & t["s"].str.contains("a") & t["d"].notna()]
rows = rows.assign(y=t["d"].dt.year).merge(t.drop_duplicates("n"), on=["n", "s"])
rows = rows.sort_values(["n", "s"]).nlargest(2, "n").query("n > 0")
repr(rows), repr(t.describe(include="all"))
repr(t.dtypes), t["s"].value_counts().to_dict(), t["x"].rank().round(2)
result = t.groupby("s").agg(a=("x", "mean"), b=("n", "nunique")).reset_index()
"""


def main(limits: Limits, isolation: Isolation) -> None:
    """The fork server's entry point. It never returns."""
    site.setquit()  # Python was started without `site`, and code may call exit() or help()
    site.sethelper()
    warnings.simplefilter("ignore")
    for name, value in _DISPLAY.items():
        pd.set_option(f"display.{name}", value)
    if pd.__version__.startswith("2."):  # text columns and copies then behave as in pandas 3
        pd.options.future.infer_string = pd.options.mode.copy_on_write = True
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(line_buffering=True, errors="backslashreplace")
    _warm_up(limits)
    serve_sandboxes(partial(_serve_requests, limits=limits), limits, isolation)


def _warm_up(limits: Limits) -> None:
    dates = pa.array([0, 1], pa.timestamp("us"))
    table = pa.table(
        {"n": [1, 2], "x": [0.5, None], "s": pa.array(["a", "b"], pa.large_string()), "d": dates}
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    for _ in range(10):  # Python rewrites a function's code after eight calls
        _evaluate(_WARM_UP, _namespace({"t": _frame(memoryview(bytearray(sink.getvalue())))}), 10, limits)


def _serve_requests(caller: Channel, limits: Limits) -> None:
    """Answers requests to set the variables or to run code. A file of tables may follow its request."""
    if sys.platform == "linux":
        set_inspectable(True)  # for the supervisor to measure. The code runs in this process anyway.
    job_pid = os.getpid()
    frames: dict[str, pd.DataFrame] = {}
    namespace: dict[str, Any] = {}
    while True:
        request = caller.receive_json()
        if "variables" in request:
            frames |= _receive_frames(caller, request["load"]) if request["load"] else {}
            tables = {name: frames[key].copy(deep=False) for name, key in request["variables"].items()}
            namespace = _namespace(tables)  # pandas copies a column when the code first writes to it
            reply = b""
        elif request["max_rows"] is None:
            reply = _run_cell(request["code"], namespace, limits)
            pa.default_memory_pool().release_unused()  # malloc's: the episode may now be idle for long
        else:
            reply = _evaluate(request["code"], namespace, request["max_rows"], limits)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if os.getpid() != job_pid:
            return  # the code forked, and only one of us may answer
        caller.send(reply)


def _receive_frames(caller: Channel, spans: dict[str, list[int]]) -> dict[str, pd.DataFrame]:
    """The tables at these spans of the file that the caller sends next, by the spans' keys."""
    [descriptor] = socket.recv_fds(caller.socket, 1, 1)[1]
    with os.fdopen(descriptor, "rb") as file:
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return {key: _frame(memory[start : start + length]) for key, (start, length) in spans.items()}


def _frame(stream: memoryview) -> pd.DataFrame:
    """An Arrow stream as a data frame. Its text, and its numbers and times without nulls, are not copied."""
    buffer, options = pa.py_buffer(stream), pa.ipc.IpcReadOptions(use_threads=False)
    table = pa.ipc.open_stream(buffer, options=options).read_all()

    def values(column: pa.ChunkedArray) -> object:
        if column.type == pa.large_string():
            return _TEXT.__from_arrow__(column)
        if column.type not in _AS_IN_NUMPY or column.null_count or not len(column):
            return column.to_pandas(use_threads=False).array
        # Arrow's own view would be read-only, which some of pandas cannot take.
        offset = column.chunk(0).buffers()[1].address - buffer.address
        return np.frombuffer(stream, _AS_IN_NUMPY[column.type], len(column), offset)

    return pd.DataFrame(dict(zip(table.column_names, map(values, table.columns), strict=True)), copy=False)


def _namespace(frames: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {"__name__": "__main__", "pd": pd, "np": np, **frames}


def _run_cell(code: str, namespace: dict[str, Any], limits: Limits) -> bytes:
    """Runs code as a notebook does, printing a last bare expression. Returns the error's text, if any."""
    try:
        module = ast.parse(code, "<code>")
        last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
        filename = _register_source(code)
        exec(compile(module, filename, "exec"), namespace)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), filename, "eval"), namespace)
            if value is not None:
                print(repr(value))
    except BaseException as error:
        return _short_traceback(error).encode(errors="replace")[: limits.output]
    return b""


def _evaluate(code: str, namespace: dict[str, Any], max_rows: int, limits: Limits) -> bytes:
    """Runs code, and returns its `result` or its failure, encoded for the caller."""
    try:
        exec(compile(ast.parse(code, "<code>"), _register_source(code), "exec"), namespace)
        if "result" not in namespace:
            return encode_outcome(Failure("The code did not set `result`."), limits)
        return encode_outcome(to_tables(namespace["result"], max_rows, limits), limits)
    except TooLargeError as error:
        return encode_outcome(Failure(str(error)), limits)
    except BaseException as error:
        return encode_outcome(Failure(_short_traceback(error)), limits)


def _register_source(code: str) -> str:
    """Returns a file name under which tracebacks find this code's lines, also in later calls."""
    filename = f"<code {hash(code) % _REMEMBERED_SOURCES}>"
    linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
    return filename


def _short_traceback(error: BaseException) -> str:
    """The last lines of the agent's own code that led to the error. Libraries' frames are left out."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith("<code")
    ]
    lines = [f"  line {frame.lineno}: {frame.line}\n" for frame in frames[-_TRACEBACK_FRAMES:]]
    header = ["Traceback (most recent call last):\n"] if lines else []
    return "".join(header + lines + traceback.format_exception_only(error)).rstrip()
