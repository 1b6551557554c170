"""The entry point of the image, and a thin module for each task in slicer_cli_specs/."""
