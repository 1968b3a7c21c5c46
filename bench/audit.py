"""Time `notes-diag audit skill` on skills of 1,000 files, start-up included: python -m bench.audit"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 1000
RUNS = 3
TARGET_SECONDS = 2

_PYTHON = '''
def check_{n}_{part}(path, limit={part}):
    """Count the cards in a file that have too many blockers."""
    cards = json.loads(Path(path).read_text(encoding="utf-8"))
    late = [card["id"] for card in cards if len(card.get("blockers", [])) > limit]
    if late:
        print(f"{{len(late)}} cards are blocked in step {n}", file=sys.stderr)
    return sorted(late)
'''
_MARKDOWN = """
## Step {n}.{part}

Check the queue before you restart worker {n}. The dashboard is at https://example.invalid/{part},
and the limits are in `limits.json`. Если очередь растёт, сообщи дежурному.

```bash
grep -c "worker={n}" app.log | sort -n
```
"""
_SHELL = """
count_{part}() {{
  local total
  total=$(grep -c "step={n}" "$1" || true)
  if [ "$total" -gt {part} ]; then echo "step {n}: $total failures"; fi
}}
"""
_JAVASCRIPT = """
export function late{part}(cards) {{
  // Cards that wait for more than {part} others.
  const blocked = cards.filter((card) => card.blockers.length > {part});
  return blocked.map((card) => `step {n}: ${{card.id}}`);
}}
"""
# ending: (first lines, a part that each file has six of)
_KINDS = {
    "md": ("# Runbook\n", _MARKDOWN),
    "py": ("import json\nimport sys\nfrom pathlib import Path\n", _PYTHON),
    "sh": ("#!/bin/bash\n", _SHELL),
    "js": ("", _JAVASCRIPT),
}


def write_skill(folder: Path, endings: list[str]) -> int:
    folder.mkdir()
    size = (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: A large skill.\n---\n")
    for n in range(FILES - 1):
        ending = endings[n % len(endings)]
        head, body = _KINDS[ending]
        path = folder / f"part{n % 20}" / f"step{n}.{ending}"
        path.parent.mkdir(exist_ok=True)
        size += path.write_bytes((head + "".join(body.format(n=n, part=part) for part in range(6))).encode())
    return size


def measure(folder: Path) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "notes_diag", "audit", "skill", "--json", str(folder)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - started
    if len(json.loads(output)["files"]) != FILES:
        raise SystemExit("the audit did not read every file")
    return seconds


def main() -> None:
    print(f"{'1,000 files':<14}{'MB':>6}{'median s':>10}  within {TARGET_SECONDS} s")
    with tempfile.TemporaryDirectory() as base:
        for name, endings in {"mixed": list(_KINDS), **{f"all-{kind}": [kind] for kind in _KINDS}}.items():
            size = write_skill(Path(base, name), endings)
            seconds = statistics.median(measure(Path(base, name)) for _ in range(RUNS))
            verdict = "yes" if seconds <= TARGET_SECONDS else "NO"
            print(f"{name:<14}{size / 1e6:>6.1f}{seconds:>10.2f}  {verdict}")


if __name__ == "__main__":
    main()
