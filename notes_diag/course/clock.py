"""Runs a server on a clock that the grader can move, so that no check waits: clock.py DIALS SERVER.py

DIALS is a file of three numbers, which both processes map into memory.
"""

import gc
import mmap
import os
import runpy
import sys
import time
import traceback
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

# The seconds by which every clock is ahead; those that pass whenever the server's own code reads one;
# and the exception, if any, that its next reading raises.
AHEAD, STEP, FAULT = range(3)
CRASH, TOOL_ERROR = 1, 2


def dials(path: str | os.PathLike[str]) -> "memoryview[float]":
    with open(path, "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("d")


def _raise(fault: float) -> None:
    from mcp.server.mcpserver.exceptions import ToolError
    from pydantic import ValidationError

    # A tool crashes so when it fills a model wrongly, and that is easily taken for a bad argument.
    text = "a fault that the grader staged"
    raise ValidationError.from_exception_data(text, []) if fault == CRASH else ToolError(text)


def _move_clocks(dial: "memoryview[float]", folder: str) -> None:
    def moved(real: Callable[..., Any], in_its_units: Callable[[float], Any]) -> Callable[..., Any]:
        def read(*args: object, **kwargs: object) -> Any:
            caller = sys._getframe(1)
            if (dial[STEP] or dial[FAULT]) and os.path.dirname(caller.f_code.co_filename) == folder:
                dial[AHEAD] += dial[STEP]
                if (fault := dial[FAULT]) and "MCPServer" in caller.f_globals:  # they are the SDK's to catch
                    dial[FAULT] = 0
                    _raise(fault)
            return real(*args, **kwargs) + in_its_units(dial[AHEAD])

        return staticmethod(read)  # like a built-in, it is not bound when a class keeps it

    for name in ("time", "monotonic", "perf_counter", "process_time"):
        setattr(time, name, moved(getattr(time, name), float))
        setattr(time, f"{name}_ns", moved(getattr(time, f"{name}_ns"), lambda ahead: int(ahead * 1e9)))
    # datetime forbids setattr, and pydantic would not take a subclass for it.
    (methods,) = gc.get_referents(vars(datetime))
    for name in ("now", "utcnow"):
        methods[name] = moved(getattr(datetime, name), lambda ahead: timedelta(seconds=ahead))
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


if __name__ == "__main__":
    _, shared, server = sys.argv
    sys.argv, sys.path[0] = [server], os.path.dirname(server)
    _move_clocks(dials(shared), sys.path[0])
    try:
        runpy.run_path(server, run_name="__main__")
    except Exception as error:  # shown as `python SERVER.py` shows it, without this file's frames
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != server:
            frames = frames.tb_next
        traceback.print_exception(error.with_traceback(frames))
        sys.exit(1)
