"""What training learned about the images before any weight, and preparing an image by it."""
