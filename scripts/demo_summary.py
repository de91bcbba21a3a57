"""The last lines of `make demo`, from the files that it wrote into demo/."""

import json
from pathlib import Path

fit = json.loads(Path("demo/model.json").read_bytes())["prompts"]["none"]
(row,) = json.loads(Path("demo/scores.json").read_bytes())["rows"]
masks = [*Path("demo/masks").glob("*.png")]

print(f"""
Learned   From {len(fit["training"]["images"])} pictures and their true masks: what the object \
looks like, and how to cut it out.
Masked    {len(masks)} pictures, with no box, stroke or click.
How good  On the {row["images"]} that it had not seen, the masks overlap the true ones by \
{1 - row["pascal"]:.1%} (IoU).
Open      demo/report.html shows those masks and their errors. The results for all pictures are
          in demo/masks, demo/overlays and demo/cutouts. To use your own: docs/walkthrough.md""")
