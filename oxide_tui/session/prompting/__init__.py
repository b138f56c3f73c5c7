"""What the model is given besides the user's words."""
