"""Other servers' tools behind this server's gates, labels, and grants. A server imports it only to use it."""
