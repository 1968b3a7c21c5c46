"""`notes-diag serve`, and the root diag_server.py."""

import gc
from functools import partial

from notes_diag import workers
from notes_diag.cli.options import open_workspace, root_parser, uses_lab
from notes_diag.sources.files import warm
from notes_diag.tools.overview import columns_read
from notes_diag.workers import heap


def main(argv: list[str], lab: str | None = None) -> int:
    gc.disable()  # start-up makes many objects and no garbage
    heap.share_one_heap()
    args = root_parser("serve", "Run the MCP server on stdio.").parse_args(argv)
    workspace = open_workspace(args, lab)
    warm.for_small_scans()
    if has_real_logs := workspace.policy.logs and not uses_lab(args):
        warm.for_real_messages()
        warm.for_the_index()
        # Now, while the process is small: the workers get ready as mcp is imported.
        workers.start(partial(warm.in_a_worker, workspace.files.index.cache))
    from notes_diag.server.start import serve

    if has_real_logs:
        warm.for_tables()
        # Only now, or a slow start would count as quiet, and the first call would be slowed.
        workspace.files.index_when_idle(columns_read)
    gc.freeze()
    gc.enable()
    serve(workspace)
    return 0
