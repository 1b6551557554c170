"""Learns kidney function and renal survival from slides, and predicts them for new ones."""
