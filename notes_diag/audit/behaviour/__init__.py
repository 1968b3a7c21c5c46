"""Run a stdio server on planted files, and see in whose voice their text comes back."""
