"""The files that an agent may reach, their text, and what its model has seen of them."""
