"""`notes-diag index`: build the index ahead of the first question, or empty it."""

import sys

from notes_diag.cli.options import fail, open_workspace, root_parser
from notes_diag.cli.progress import progress_bar
from notes_diag.query.work import Work
from notes_diag.sources.files.index import store
from notes_diag.tools.overview import columns_read
from notes_diag.trust.refusal import Refusal

_UNLIMITED = 1 << 40


def main(argv: list[str]) -> int:
    parser = root_parser("index", "Index the logs now. Queries and an idle server do that too, bit by bit.")
    parser.add_argument(
        "file", nargs="?", default="", help="a log's name or a glob; by default every log file"
    )
    parser.add_argument("--clear", action="store_true", help="empty the index, for all logs")
    args = parser.parse_args(argv)
    if args.clear:
        store.trim(store.cache_folder(), 0)
        if store.trim(store.cache_folder(), _UNLIMITED):
            fail("the index could not be emptied: its folder cannot be written")
        print("The index is empty.", file=sys.stderr)
        return 0
    files, work = open_workspace(args, keeps_state=False).files, Work(_UNLIMITED)
    if not files.index.cache:
        fail(
            "there can be no index: the policy turns it or masking off, or $XDG_CACHE_HOME/notes-diag "
            "is inside a served folder, is another user's, or cannot be made"
        )
    try:
        with progress_bar(work):
            files.build_index(args.file, work, politely=False, tabled=columns_read)
    except Refusal as refusal:
        fail(refusal.message)
    if work.incomplete:
        fail("the index is not whole: its folder cannot be written, or the disk is full")
    size = store.trim(files.index.cache, store.MAX_BYTES)
    print(
        f"Indexed {len(work.read):,} files; the others are too small to need it, or no text logs. "
        f"The index takes {size / 2**20:,.1f} MiB.",
        file=sys.stderr,
    )
    return 0
