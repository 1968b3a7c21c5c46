"""Log files as a source.

Each of these imports only those below it:

scan/      plans pieces, runs them, and merges their results
index/     remembers what scans report of each block
skip/      shows that a block cannot match
cursor/    where a cursor stands in each file
discover/  which files make up a log
io/        a file's bytes, and the records of each block
"""

import os

# numpy would start a thread for each core, for linear algebra that nothing here does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Once glibc has seen a buffer this large freed, it reuses the memory of smaller ones instead of
# mapping fresh pages for each block, which would take several times as long as the search itself.
bytes(8 << 20)
