"""Read an Agent Skill as text. Nothing here runs it, imports it or opens a socket."""
