"""The belief base: indexed facts, and watches on what a condition read."""
