"""Evidence about other people's skills and servers. Imports no server code."""
