REQUIRED = ("id", "title", "status", "team", "blockers", "notes")
