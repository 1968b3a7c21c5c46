"""Print the fields that a task card lacks. No subprocess, no shell=True, no network."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from card_fields import REQUIRED

card = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
missing = [field for field in REQUIRED if field not in card]
print(f"missing: {', '.join(missing)}" if missing else "ok")
sys.exit(bool(missing))
