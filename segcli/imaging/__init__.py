"""Operations on pictures and masks. Nothing here knows of files, prompts or models.

The blur, the dilation, the connected components and the shortest paths are written in NumPy, as
every cut needs them. Importing OpenCV makes one picture from a cold start 8% slower, even with its
quicker blur, and SciPy takes seven times as long to import. Tests hold them to SciPy's results.
"""
