"""The read tools, free of any transport: the server and the command line both call these."""
