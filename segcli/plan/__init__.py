"""What training learned about the pictures before any weight, and preparing a picture by it."""
