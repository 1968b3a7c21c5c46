"""What the sources other than files share."""
