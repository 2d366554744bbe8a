"""What each page shows and does, with its charts and without widgets."""
