"""The decoder for a prompt: graph cuts of one object, from coarse to fine."""
