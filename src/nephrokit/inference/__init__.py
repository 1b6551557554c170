"""The tiled engine that every analysis runs its models through, and the model format."""
