"""What the panes and commands show. Nothing here changes the record."""
