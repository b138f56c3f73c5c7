"""Records, plans and views: data, and no work."""
