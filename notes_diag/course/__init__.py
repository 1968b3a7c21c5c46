"""The course: its lab, stages and grader. Imports nothing, so that the lab needs no packages."""
