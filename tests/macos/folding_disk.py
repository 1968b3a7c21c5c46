"""`folding_disk.py FOLDER MOUNT` shows a folder, read-only, as APFS would: a name is listed as it is stored,
and found in any letter case and Unicode form. It runs under Debian's Python, with python3-fusepy.
"""

import os
import sys
from unicodedata import normalize

from fusepy import FUSE, Operations


def _key(name):
    return normalize("NFD", normalize("NFD", name).casefold()).replace("\u200c", "")  # as HFS+ does


class Folding(Operations):
    def __call__(self, operation, path, *arguments):
        real = sys.argv[1]
        for name in filter(None, path.split("/")):
            real += "/" + next((each for each in os.listdir(real) if _key(each) == _key(name)), name)
        return super().__call__(operation, real, *arguments)

    def getattr(self, path, _=None):
        status = os.lstat(path)
        fields = "st_mode", "st_ino", "st_nlink", "st_size", "st_mtime", "st_ctime", "st_uid", "st_gid"
        return {name: getattr(status, name) for name in fields}

    def readdir(self, path, _):
        return os.listdir(path)

    def readlink(self, path):
        return os.readlink(path)

    def read(self, path, size, offset, _):
        with open(path, "rb") as file:
            return os.pread(file.fileno(), size, offset)


FUSE(Folding(), sys.argv[2], ro=True, use_ino=True, nothreads=True, entry_timeout=0, attr_timeout=0)
