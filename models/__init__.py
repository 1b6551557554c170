"""The shipped models, with the recipes and model-labelled outlines that made them."""
