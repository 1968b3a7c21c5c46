"""OpenSearch, read through its official client."""
