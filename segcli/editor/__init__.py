"""The browser editor: a page on loopback to draw prompts on, and the server behind it."""
