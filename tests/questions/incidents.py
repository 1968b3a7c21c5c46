"""The recorded incidents with their truth, and how an overview's answer to each is scored."""

import json
import re
import tarfile
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.harness import REPO

CAPTURES = REPO / "tests/captures"
ONSET_SECONDS = 10


class Alert(NamedTuple):
    archive: str
    name: str
    since: datetime
    until: datetime
    onset: datetime
    signs: list[str]
    field_value: str

    @property
    def is_calm(self):
        return self.name == "calm"

    def window(self, kind):
        """As the alert gives it, one that opens early and closes halfway, or only its last third."""
        length = self.until - self.since
        since, until = {
            "exact": (self.since, self.until),
            "early": (self.since - length * 0.7, self.until - length / 2),
            "late": (self.until - length / 3, self.until),
        }[kind]
        return {"since": since.isoformat(timespec="seconds"), "until": until.isoformat(timespec="seconds")}


def _alerts(truth, archive=""):
    for row in json.loads((CAPTURES / truth).read_text()):
        since, until, onset = (
            datetime.fromisoformat(row.get(x, row["since"])) for x in ("since", "until", "onset")
        )
        signs, value = row.get("signs", []), row.get("field_value", "")
        yield Alert(archive or f"staged/{row['archive']}", row["name"], since, until, onset, signs, value)


def _recorded(name):
    """The first phase has no history. A crash with no time of its own may lie in the phase before it too."""
    truth = json.loads((CAPTURES / "recorded" / name / "truth.json").read_text())
    for phase in ["baseline", "incident"] + ["calm"] * (not truth["crashes"]):
        since, until = (datetime.fromisoformat(truth["phases"][phase][end]) for end in ("since", "until"))
        signs = [re.escape(truth["cause"]["text"])]
        yield Alert(
            f"recorded/{name}/logs", name if phase == "incident" else "calm", since, until, since, signs, ""
        )


SHOP = list(_alerts("shop.json", "shop.tar.gz"))
STAGED = list(_alerts("staged/truth.json"))
RECORDED = [alert for name in ("slow-route", "silent-crash", "pool-exhausted") for alert in _recorded(name)]


def folder_of(alert, parent):
    """An archive is unpacked under `parent`."""
    if (CAPTURES / alert.archive).is_dir():
        return CAPTURES / alert.archive
    folder = parent / alert.archive.replace("/", "-")
    if not folder.exists():
        with tarfile.open(CAPTURES / alert.archive) as members:
            members.extractall(folder, filter="data")
    return folder


def misses(alert, result):
    """What the first two findings lack of the cause, its explaining value and its onset.

    The value counts in `explained_by`, in a key, or in the line before a crash, and not in an example.
    """
    if alert.is_calm:
        return ["calm"] * bool(result["matches"])
    findings = [(each, json.dumps(each, ensure_ascii=False)) for each in result["matches"][:2]]
    right = [each for each, text in findings if any(re.search(sign, text) for sign in alert.signs)]
    both = " ".join(text for _, text in findings)
    values = [x["value"] for each, _ in findings for x in each.get("explained_by", ())]
    values += [x for each, _ in findings for x in (each["key"], *each.get("before", ()))]
    lateness = (abs(datetime.fromisoformat(each["since"]) - alert.onset) for each in right)
    found = {
        "cause": all(re.search(sign, both) for sign in alert.signs),
        "value": not alert.field_value or any(re.search(alert.field_value, value) for value in values),
        "onset": any(each <= timedelta(seconds=ONSET_SECONDS) for each in lateness),
    }
    return [name for name, is_there in found.items() if not is_there]
