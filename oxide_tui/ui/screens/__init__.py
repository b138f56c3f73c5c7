"""The screens that are built on the panes: an approval, a review and tidy."""
