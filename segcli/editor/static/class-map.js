// Maps of class numbers, as masks and strokes come from the server, and how they are coloured.

/** With its `data` as bytes: `size[0]` a row, stretched over `box` of the picture. */
export async function unpacked(map) {
  if (!map) return null;
  const packed = new Blob([Uint8Array.from(atob(map.data), (letter) => letter.charCodeAt(0))]);
  const bytes = new Response(packed.stream().pipeThrough(new DecompressionStream("deflate")));
  return { ...map, data: new Uint8Array(await bytes.arrayBuffer()) };
}

/** A pixel for each class number, from its "#rrggbb" and opacity. The others are clear. */
export function palette(entries) {
  const bytes = new Uint8ClampedArray(4 * 256);
  for (const [number, colour, opacity] of entries) {
    const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    bytes.set([...channels, 255 * opacity], 4 * number);
  }
  return new Uint32Array(bytes.buffer);
}

/**
 * Fills a blank context with layers, each of which replaces those under it.
 * A layer has a `map`, a `camera` and `fills`. It may have `edges`, which colour a rim of one width
 * on the screen at any zoom, round each of the `regions`: a second map, or else the same.
 */
export function paintMaps(context, layers) {
  const image = context.createImageData(context.canvas.width, context.canvas.height);
  for (const layer of layers) paint(image, layer);
  context.putImageData(image, 0, 0);
}

function paint({ width, height, data }, { map, camera, fills, edges = fills, regions = map }) {
  const pixels = new Uint32Array(data.buffer);
  const [columns, lefts, rights] = sampled(map, camera, 0, width);
  const [rows, aboves, belows] = sampled(map, camera, 1, height);
  const [first, last] = [columns.findIndex(isOnMap), columns.findLastIndex(isOnMap)];
  const line = (row) => regions.data.subarray(row * map.size[0]);
  for (let y = 0; y < height && first >= 0; y++) {
    if (rows[y] < 0) continue;
    const [here, above, below] = [rows[y], aboves[y], belows[y]].map(line);
    const numbers = map.data.subarray(rows[y] * map.size[0]);
    for (let x = first; x <= last; x++) {
      const column = columns[x];
      const own = here[column];
      const isFlat = own === here[lefts[x]] && own === here[rights[x]];
      const isInside = isFlat && own === above[column] && own === below[column];
      pixels[y * width + x] = (isInside ? fills : edges)[numbers[column]];
    }
  }
}

const isOnMap = (index) => index >= 0;

/** Along one axis, the map's index at each pixel of the screen (or −1), and a rim's width aside. */
function sampled({ box, size }, { scale, offset }, axis, length) {
  const cell = (box[axis + 2] - box[axis]) / size[axis];
  const at = (pixel) => {
    const place = ((pixel + 0.5) / devicePixelRatio - offset[axis]) / scale;
    const index = Math.floor((place - box[axis]) / cell);
    return index >= 0 && index < size[axis] ? index : -1;
  };
  const own = Int32Array.from({ length }, (_, pixel) => at(pixel));
  const rim = Math.round((scale > 1.5 ? 1.5 : 1) * devicePixelRatio);
  const aside = (shift) => own.map((index, i) => (own[i + shift] >= 0 ? own[i + shift] : index));
  return [own, aside(-rim), aside(rim)];
}
