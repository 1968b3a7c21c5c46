"""A lasting cache of what each block of a log holds. It only ever saves time.

A scan tells it what it read in a Report (report.py), and asks it through Answers (answers.py). cache.py
finds a file's Entry (entry.py), and verifying.py checks that against a changed file. counts.py keeps
tallies, store.py is how all this lies on disk, and expiry.py removes what belongs to deleted logs.
"""
