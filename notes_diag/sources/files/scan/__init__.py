"""Tail, search and summary are one scan: plan, run, merge.

plan.py cuts a file into Pieces, run.py has piece.py answer each with a Result (both are in contract.py),
and merge.py puts those in order. progress.py and account.py keep where that leaves each file. indexing.py is
the scan that reads ahead of any query.
"""
