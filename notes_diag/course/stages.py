"""The course's eight servers, cut from stages.txt.

There, a line `#: 3-5` or `#: 7` names the stages that get the lines below it.
`python -m notes_diag.course.stages` rewrites project/stages/ in a checkout.
"""

from pathlib import Path

STAGES = range(8)
_SOURCE = Path(__file__).with_name("stages.txt")


def stage_source(stage: int) -> str:
    kept = []
    wanted = False
    for line in _SOURCE.read_text(encoding="utf-8").splitlines(keepends=True):
        if line.startswith("#: "):
            first, _, last = line[3:].partition("-")
            wanted = int(first) <= stage <= int(last or first)
        elif wanted:
            kept.append(line)
    return "".join(kept).replace("@STAGE@", str(stage))


def stage_path(root: Path, stage: int) -> Path:
    return root / "project" / "stages" / f"{stage:02}" / "diag_server.py"


def write_stages(root: Path) -> None:
    for stage in STAGES:
        path = stage_path(root, stage)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stage_source(stage), encoding="utf-8")


if __name__ == "__main__":
    write_stages(Path(__file__).parents[2])
