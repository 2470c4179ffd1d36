// Line icons on a grid of 24.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const bust = (x) => `${ring(x, 8, 3.5)}M${x - 6.5} 20c0-3.5 2.7-5.5 6.5-5.5s6.5 2 6.5 5.5`;

const PATHS = {
  identify:
    "M3 8V5a2 2 0 0 1 2-2h3M16 3h3a2 2 0 0 1 2 2v3M21 16v3a2 2 0 0 1-2 2h-3M8 21H5a2 2 0 0 1-2-2v-3" +
    "M9 9.5v1M15 9.5v1M8.5 14.5c2 2 5 2 7 0",
  enrol: `${bust(9)}M19 8v6M16 11h6`,
  compare: "M3 6h7v12H3zM14 6h7v12h-7zM10 12h4",
  people: `${bust(9)}M16 4.8a3.5 3.5 0 0 1 0 6.4M18.5 15c2 .8 3.3 2.5 3.3 5`,
  person: bust(12),
  review: "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5",
  live: "M3 7h12v10H3zM15 10.5l6-3v9l-6-3",
  attendance: "M4 5h16v15H4zM4 9.5h16M8 3v4M16 3v4M9 14.5l2 2 4-4",
  visitors: `${bust(9)}M17 7a2.2 2.2 0 1 1 3.2 2c-.7.4-1 .8-1 1.6M19.2 13.4v.1`,
  more: `${ring(5, 12, 1)}${ring(12, 12, 1)}${ring(19, 12, 1)}`,
  move: "M4 12h15M14 7l5 5-5 5",
  merge: "M4 5h3l6 7h7M4 19h3l6-7M17 8l4 4-4 4",
  undo: "M8 5L4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  collections: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  keys: `${ring(8, 16, 4.5)}M11.2 12.8L20 4M16.5 7.5l3 3`,
  status: "M3 12h4l3-8 4 16 3-8h4",
  camera: `M3 8h4l2-3h6l2 3h4v11H3z${ring(12, 13, 3.2)}`,
  photo: `M3 5h18v14H3zM3 17l5-5 4 4 3-3 6 5${ring(16, 9, 0.8)}`,
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L21 21`,
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  back: "M14 6l-6 6 6 6",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M9 12h10",
  good: `${ring(12, 12, 9)}M8 12.3l2.8 2.8L16 9.5`,
  bad: `${ring(12, 12, 9)}M12 7.5V13M12 16.4v.1`,
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
  info: `${ring(12, 12, 9)}M12 11v5.5M12 7.6v.1`,
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
