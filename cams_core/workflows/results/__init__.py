"""What the Results page and its report say."""
