"""What may be read, what may be said, and what is hidden before it is said."""
