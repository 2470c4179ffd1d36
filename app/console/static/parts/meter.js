// A score on its scale from 0 to 1, against the threshold that it had to reach.

import { h } from "../lib/dom.js";
import { against } from "../lib/format.js";

export function meter(score, threshold) {
  const { shown, needed } = against(score, threshold);
  return h(
    `div.meter.${score >= threshold ? "good" : "warning"}`,
    h("div.track", { style: { "--score": score, "--threshold": threshold } }),
    h("p", h("span", "Score ", h("strong", shown)), " ", h("span", `Threshold ${needed}`)),
  );
}
