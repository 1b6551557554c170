"""Tables as people keep them, and the patients that they describe."""
