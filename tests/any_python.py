"""Does what `python` does, in a process that was forked: any_python.py ITS_PATH ARGUMENTS"""

import os
import runpy
import sys

_, sys.executable, *words = sys.argv
first, *rest = words[words[0] == "-P" :]  # nothing is put on the path anyway, but for a script
# Only the development tools bring rich. The SDK logs through it if it can, at many times the cost.
sys.modules["rich.console"] = None
# The streams that were inherited remember what they were opened on.
with (
    open(0, encoding="utf-8", closefd=False) as sys.stdin,
    open(1, "w", encoding="utf-8", closefd=False) as sys.stdout,
):
    if first == "-c":
        sys.argv = [first, *rest[1:]]
        exec(rest[0], {})
    elif first == "-m":
        sys.argv = rest
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [first, *rest]
        sys.path.insert(0, os.path.dirname(os.path.abspath(first)))
        runpy.run_path(os.path.abspath(first), run_name="__main__")
