"""How often one overview gives a recorded incident's cause, explaining value and onset."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from bench.measure import Table, server
from tests.questions.incidents import RECORDED, SHOP, STAGED, folder_of, misses


def incidents() -> None:
    table = Table(
        "Finding causes", "Windows", "Cause", "Value", "Onset", "Calm, no finding", "Most bytes", "Most ms"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, alerts in (("The shop", SHOP), ("Recorded", RECORDED), ("Staged", STAGED)):
            asked, missed, sizes, times = Counter(), Counter(), [], []
            for alert in alerts:
                with server(folder_of(alert, Path(scratch))) as served:
                    for kind in ["exact"] if alert.is_calm else ["exact", "early", "late"]:
                        ms, result = served.call("log_overview", alert.window(kind))
                        asked[alert.is_calm] += 1
                        missed.update(misses(alert, result))
                        sizes.append(
                            len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())
                        )
                        times.append(ms)
            found = (str(asked[False] - missed[each]) for each in ("cause", "value", "onset"))
            calm = f"{asked[True] - missed['calm']} of {asked[True]}"
            table.row(name, str(asked[False]), *found, calm, f"{max(sizes):,}", max(times))
