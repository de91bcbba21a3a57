// What a list of edits leaves on the picture. It follows segcli/prompts/drawing.py.

export function marksOf({ start, edits, strokes: layer }) {
  const clicks = start.clicks.map(([x, y, isForeground]) => ({
    tool: isForeground ? "foreground-click" : "background-click",
    points: [[x + 0.5, y + 0.5]],
  }));
  const first = { layer, boxes: start.boxes, clicks, strokes: [], isCorrection: start.hasMask };
  return edits.reduce(after, first);
}

export function after(marks, edit) {
  const { boxes, clicks, strokes } = marks;
  if (edit.tool === "clear") return { boxes: [], clicks: [], strokes: [], isCorrection: false };
  if (edit.tool === "box") return { ...marks, boxes: [edit.box], isCorrection: false };
  if (edit.tool === "extra-box") {
    return {
      ...marks,
      boxes: [...boxes.filter((box) => `${box}` !== `${edit.replaces}`), edit.box],
    };
  }
  if (edit.tool.endsWith("-click")) return { ...marks, clicks: [...clicks, edit] };
  const uncovered = clicks.filter(({ points }) => !covers(edit, points[0]));
  return { ...marks, clicks: uncovered, strokes: [...strokes, edit] };
}

/** A box replaces the only one, or among several the one that it resembles. */
export function boxEdit(box, boxes, isExtra) {
  if (isExtra) return { tool: "extra-box", box };
  if (boxes.length < 2) return { tool: "box", box };
  const closest = boxes.reduce((best, each) => (iou(each, box) > iou(best, box) ? each : best));
  return { tool: "extra-box", box, replaces: iou(closest, box) > 0.3 ? closest : undefined };
}

function iou(a, b) {
  const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);
  const shared = area(a.map((side, i) => (i < 2 ? Math.max : Math.min)(side, b[i])));
  return shared / (area(a) + area(b) - shared);
}

function covers({ points, radius }, [x, y]) {
  return points.some(([x0, y0], i) => {
    const [x1, y1] = points[i + 1] ?? points[i];
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.min(Math.max(along, 0), 1);
    return Math.hypot(x0 + share * dx - x, y0 + share * dy - y) <= radius;
  });
}
