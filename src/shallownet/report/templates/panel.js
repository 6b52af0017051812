// Drawing one input's panel. Names come from the user's data, so they are only ever set as text.

const FRAME = { left: 56, right: 234, top: 6, bottom: 112 };
const CLASS_COLORS = 8;
const MOST_NAMES = 14; // more would overlap, and the menu has them all

function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const element = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function addCategoryNames(panel, names) {
  if (names.length > MOST_NAMES) return;
  const longestWord = largest(names.flatMap((name) => name.split(" ").map((word) => word.length)));
  const row = add(panel, "div", { class: longestWord * names.length > 26 ? "names upright" : "names" });
  for (const name of names) add(row, "span", {}, name);
}

// `curves` lists the outputs to draw, each with its style; `now` is the present point, with the
// threshold of a decision rule if there is one.
function drawPanel(svg, { levels, low, high, samples }, [floor, ceiling], curves, now, logarithmic) {
  const { left, right, top, bottom } = FRAME;
  const share = (value, from, to) => (to > from ? (value - from) / (to - from) : 0.5);
  const across = (x) => left + (right - left) * share(x, low, high);
  const height = (y) => (logarithmic ? Math.log(Math.max(y, floor)) : y);
  const up = (y) => bottom - 4 - (bottom - top - 8) * share(height(y), height(floor), height(ceiling));
  const at = (x, y) => `${across(x).toFixed(1)} ${up(y).toFixed(1)}`;

  svg.replaceChildren();
  add(svg, "rect", { class: "frame", x: left, y: top, width: right - left, height: bottom - top });
  const runs = [[]];
  for (const { x, band } of samples) {
    if (!band) runs.push([]);
    else if (levels) runs.push([{ x: x - 0.25, band }, { x: x + 0.25, band }]);
    else runs.at(-1).push({ x, band });
  }
  const outline = (run) => {
    const edges = [0, 1].map((side) => run.map(({ x, band }) => at(x, band[side])));
    return run.length ? `M${edges[0].concat(edges[1].reverse()).join("L")}Z` : "";
  };
  add(svg, "path", { class: "band", d: runs.map(outline).join("") });

  for (const { k, style } of curves) {
    const paths = { near: "", far: "" };
    let last = null;
    samples.forEach(({ x, y, far }, i) => {
      const before = samples[i - 1];
      const joined = !levels && Number.isFinite(before?.y[k]);
      const kind = far || (joined && before.far) ? "far" : "near";
      if (!Number.isFinite(y[k])) return;
      if (!joined) paths[kind] += `M${at(x, y[k])}h0`;
      else paths[kind] += `${last === kind ? "" : `M${at(before.x, before.y[k])}`}L${at(x, y[k])}`;
      last = kind;
    });
    add(svg, "path", { class: `curve ${style} ${levels ? "levels" : ""}`, d: paths.near });
    add(svg, "path", { class: `far ${style} ${levels ? "levels" : ""}`, d: paths.far });
  }
  if (now.threshold) {
    add(svg, "line", { class: "limit", x1: left, x2: right, y1: up(now.threshold), y2: up(now.threshold) });
  }
  const cx = across(now.x);
  add(svg, "line", { class: "cursor", x1: cx, x2: cx, y1: top, y2: bottom });
  if (Number.isFinite(now.y)) add(svg, "circle", { class: "point", cx, cy: up(now.y), r: 4 });

  const label = (x, y, anchor, text) => add(svg, "text", { x, y, "text-anchor": anchor }, text);
  for (const [value, y] of [[ceiling, top + 8], [floor, bottom]]) {
    const text = label(left - 4, y, "end", logarithmic ? percentage(value) : written(value, 10 * (ceiling - floor)));
    if (text.textContent.length > 7) {
      text.setAttribute("textLength", left - 6);
      text.setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  }
  // On a phone, the readout may have scrolled out of sight.
  label(right - 4, top + 13, "end", logarithmic ? percentage(now.y) : written(now.y, ceiling - floor)).classList.add("now");
  if (levels) return;
  label(left, bottom + 14, "start", written(low, 10 * (high - low)));
  label(right, bottom + 14, "end", written(high, 10 * (high - low)));
}
