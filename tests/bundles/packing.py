"""Bundles for tests: by real packers from a folder, and by hand where no packer would write them."""

import io
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

WRITTEN = 1_773_529_200  # 2026-03-14T23:00Z


def lines(word, count=3, day=14):
    return "".join(
        f"2026-03-{day:02}T09:{n // 60 % 60:02}:{n % 60:02}Z {'ERROR' if n % 3 == 1 else 'INFO'} {word} {n}\n"
        for n in range(count)
    ).encode()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        os.utime(folder / name, (WRITTEN, WRITTEN))
    return folder


def pack(command, bundle, folder):
    """`command` has {} for the bundle, and runs in the folder."""
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"needs {program}")
    bundle.parent.mkdir(exist_ok=True)
    subprocess.run(command.format(bundle), shell=True, cwd=folder, check=True)


def pairs(members):
    return members.items() if isinstance(members, dict) else members


def tar(members, mode="w:gz", **options):
    """A member is its bytes, or the attributes of its header."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode, **options) as bundle:
        for name, content in pairs(members):
            info = tarfile.TarInfo(name)
            attributes = content if isinstance(content, dict) else {"size": len(content)}
            for key, value in ({"mtime": WRITTEN} | attributes).items():
                setattr(info, key, value)
            bundle.addfile(info, None if isinstance(content, dict) else io.BytesIO(content))
    return data.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED, **attributes):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as bundle:
        for name, content in pairs(members):
            info = zipfile.ZipInfo(name, (2026, 3, 14, 23, 0, 0))
            for key, value in attributes.items():
                setattr(info, key, value)
            bundle.writestr(info, content, method)
    return data.getvalue()


def reasons(result):
    return {row["file"]: row["reason"] for row in result.get("files", ()) if "reason" in row}


def names(result):
    return sorted({match["file"] for match in result["matches"]})
