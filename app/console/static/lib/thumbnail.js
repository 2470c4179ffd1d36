// Whether a face still shows the same pixels, which the browser can tell without the service.

import { h } from "./dom.js";

const SIDE = 20;
const SAME_PIXELS = 0.9; // the least correlation

/** The edges in a face, stood upright, as a unit vector. */
export function thumbnail(frame, { right_eye: right, left_eye: left }) {
  const canvas = h("canvas", { width: SIDE, height: SIDE });
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  const [across, down] = [left.x - right.x, left.y - right.y];
  const scale = (0.4 * SIDE) / Math.hypot(across, down);
  context.translate(0.3 * SIDE, 0.3 * SIDE);
  context.scale(scale, scale);
  context.rotate(-Math.atan2(down, across));
  context.drawImage(frame, -right.x, -right.y);
  const { data } = context.getImageData(0, 0, SIDE, SIDE);
  const green = (x, y) => data[4 * (y * SIDE + x) + 1];
  const edges = [];
  for (let y = 2; y < SIDE; y++) {
    for (let x = 2; x < SIDE; x++) {
      edges.push(green(x, y) - green(x - 2, y), green(x, y) - green(x, y - 2));
    }
  }
  const length = Math.hypot(...edges) || 1;
  return edges.map((edge) => edge / length);
}

export const looksSame = (a, b) => a.reduce((sum, edge, i) => sum + edge * b[i], 0) >= SAME_PIXELS;
