"""Rotation that loses no line. Nothing here knows of MCP.

planner works out a plan, store keeps it, and question words it for the person who approves.
apply carries it out: it swaps the live file itself, and leaves the older generations to archives.
folder pins down the files that all of them mean, and system holds the Linux calls.
"""
