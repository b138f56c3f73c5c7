"""The model's tools. To add one, write a `@tool` function and list it in `registry.py`."""
