"""What can be said without the truth: figures and verdicts from the paid labels alone."""
