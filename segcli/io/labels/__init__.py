"""What an image's numbers mean as a mask, a trimap, strokes or a probability map.

Masks take one path. `values` finds what each pixel stores, and `summary` what a whole mask holds.
`settling` turns a set's summaries into one `Legend`, which reads each mask into a class map.
"""
