"""From the user's tables and parameters to checked numbers."""
