"""The tidy screen: the proposed commits beside their diff, with keys that move, fold, split and reword."""
