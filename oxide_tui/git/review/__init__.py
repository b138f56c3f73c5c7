"""What the agents did that the user has not accepted yet: finding it, marking it, and rejecting it."""
