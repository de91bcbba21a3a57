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

/** Fills a blank context. `edges` colours a rim, of one width on the screen at any zoom. */
export function paintMap(context, map, camera, fills, edges = fills) {
  const { width, height } = context.canvas;
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const [columns, lefts, rights] = sampled(map, camera, 0, width);
  const [rows, aboves, belows] = sampled(map, camera, 1, height);
  const line = (row) => map.data.subarray(row * map.size[0]);
  for (let y = 0; y < height; y++) {
    if (rows[y] < 0) continue;
    const [here, above, below] = [rows[y], aboves[y], belows[y]].map(line);
    for (let x = 0; x < width; x++) {
      const column = columns[x];
      if (column < 0) continue;
      const own = here[column];
      const isFlat = own === here[lefts[x]] && own === here[rights[x]];
      const isInside = isFlat && own === above[column] && own === below[column];
      pixels[y * width + x] = (isInside ? fills : edges)[own];
    }
  }
  context.putImageData(image, 0, 0);
}

/** Along one axis, the map's index at each pixel of the screen (or −1), and a rim's width aside. */
function sampled({ box, size }, { scale, offset }, axis, length) {
  const cell = (box[axis + 2] - box[axis]) / size[axis];
  const at = (pixel) => {
    const place = ((pixel + 0.5) / devicePixelRatio - offset[axis]) / scale;
    const index = Math.floor((place - box[axis]) / cell);
    return index >= 0 && index < size[axis] ? index : -1;
  };
  const own = Int32Array.from({ length }, (_, pixel) => at(pixel));
  const rim = Math.round(1.5 * devicePixelRatio);
  const aside = (shift) => own.map((index, i) => (own[i + shift] >= 0 ? own[i + shift] : index));
  return [own, aside(-rim), aside(rim)];
}
