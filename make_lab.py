"""Make the lab: python make_lab.py [DIR] [--force]"""

from pathlib import Path

from notes_diag.course.lab import main

if __name__ == "__main__":
    raise SystemExit(main(Path(__file__).resolve().parent / "lab"))
