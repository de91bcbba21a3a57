"""The last lines of `make demo`, from the files that it wrote into demo/."""

import json
from pathlib import Path

fit = json.loads(Path("demo/model.json").read_bytes())["prompts"]["box"]
bundled, learned = json.loads(Path("demo/scores.json").read_bytes())["rows"]
sorts = ("unaries", "edges")
cues = {cue for stage in fit["stages"] for sort in sorts for cue in stage[sort]["cues"]}

print(f"""
Learned   From {len(fit["training"]["images"])} pictures and their true masks: how far to trust \
each of {len(cues)} cues,
          such as colour, texture and edges, when cutting an object out of a box.
How good  On {learned["images"]} other pictures, {learned["grabcut"]:.1%} of the pixels in the \
box came out wrong.
          Before this training, {bundled["grabcut"]:.1%} did.
Open      demo/report.html shows those masks and their errors. The results for all pictures are
          in demo/masks, demo/overlays and demo/cutouts. To use your own: docs/walkthrough.md""")
