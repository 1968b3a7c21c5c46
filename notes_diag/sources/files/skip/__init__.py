"""Four ways to show that no record of a block can match, so that it need not be read as records.

Each has a `cannot_match`, whose False means only "read it". From the index, facts.py judges by times and
levels, and text_filter.py by text. From stored bytes, probe.py judges a block and sieve.py a small file.
"""
