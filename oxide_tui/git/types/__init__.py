"""The data types of the git layer: records, plans and views."""
