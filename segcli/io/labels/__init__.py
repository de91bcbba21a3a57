"""What an image's numbers mean as a mask, a trimap, strokes or a probability map."""
