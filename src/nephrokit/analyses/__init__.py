"""What the product finds and measures. Shapes here are in microns unless their name says px."""
