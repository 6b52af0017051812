// The profiler's controls and readout. `entries` is the truth: every control is set from it.

const PANELS_AT_ONCE = 12;
const CURVE_POINTS = 61;
const POINTS_ALONG = 201; // in the panel that shows a whole curve
const MOST_CLASSES = 12; // of more, the readout lists the likeliest
const WIDEST_RATIO = 1e4; // from the bottom of a logarithmic scale to its top
const TARGETS_AT_ONCE = 4; // of more, the chosen one is drawn with the first few

const byId = (id) => document.getElementById(id);
const views = JSON.parse(byId("profiler-data").textContent);
const fingerprint = JSON.stringify(views.map((view) => view.controls));
let model, controls, leading, ranges, rare, along;
let entries; // for each input, the text in its box, or its category's code
let panels = [];
let drawing = false;

function reading(j) {
  const read = typed(entries[j], model.decimal);
  const isGap = !model.inputs[j].categories.length && model.missing.includes(read.value);
  return isGap ? { fault: "This value stands for a gap." } : read;
}

const point = () => entries.map((_, j) => reading(j).value ?? NaN);
const namesWhere = (test) => model.inputs.filter(test).map((each) => each.name).join(", ");
const classStyle = (k) => `class-${k % CLASS_COLORS}`;

// Going Back shows what was set, whatever the browser restores on its own.
function remember() {
  const chosen = { group: byId("group").selectedIndex, output: byId("output").selectedIndex };
  try {
    history.replaceState({ fingerprint, entries, ...chosen }, "");
  } catch {} // a sandboxed preview has no history
}

// The outputs that get a frame each, in their own order.
function drawnOutputs() {
  const k = byId("output").selectedIndex;
  if (model.classes) return [k];
  return [...new Set([k, ...model.targets.keys()])].slice(0, TARGETS_AT_ONCE).sort((a, b) => a - b);
}

// The shares that must move with input j, so that a mixture keeps its total.
const mixtureOf = (j) => model.mixtures.find(({ columns }) => columns.includes(j));

// The point with input j at this value. A mixture's other shares make up the difference, each in
// proportion to its room.
function moved(now, j, value) {
  const x = now.with(j, value);
  const mixture = mixtureOf(j);
  if (!mixture) return x;
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const lack = mixture.total - sum(mixture.columns.map((i) => x[i]));
  const others = mixture.columns.filter((i) => i !== j);
  const room = others.map((i) => Math.max(lack > 0 ? controls[i].high - x[i] : x[i] - controls[i].low, 0));
  const part = Math.max(Math.min(lack / sum(room), 1), -1) || 0;
  others.forEach((i, place) => (x[i] += part * room[place]));
  return x;
}

function keepTotal(j) {
  const mixture = mixtureOf(j);
  if (!mixture || point().some(Number.isNaN)) return;
  const x = moved(point(), j, reading(j).value);
  const others = mixture.columns.filter((i) => i !== j).sort((a, b) => x[a] - x[b]);
  let carried = 0; // the largest share takes what rounding leaves
  for (const i of others) {
    const exact = i === others.at(-1) ? x[i] + carried : Number(x[i].toPrecision(4));
    carried += x[i] - exact;
    entries[i] = String(Number(exact.toFixed(10)));
  }
}

function set(j, text) {
  entries[j] = String(text);
  keepTotal(j);
  refresh();
}

function addMenu(panel, j) {
  addCategoryNames(panel, model.inputs[j].categories);
  const menu = add(panel, "select", { id: `input-${j}`, autocomplete: "off" });
  model.inputs[j].categories.forEach((name, code) => add(menu, "option", { value: code }, name));
  menu.addEventListener("input", () => set(j, menu.value));
  return () => (menu.value = entries[j]);
}

function addSlider(panel, j) {
  const [{ low, high, start }, { name, whole }] = [controls[j], model.inputs[j]];
  const step = Math.max(stepFor(high - low || Math.abs(high) || 1), whole ? 1 : 0);
  const ends = { min: low, max: high, step: whole ? 1 : "any", autocomplete: "off" };
  const slider = add(panel, "input", { id: `input-${j}`, type: "range", ...ends });
  // type="number" would drop a comma or a minus sign as it is typed, without a word.
  const roles = { role: "spinbutton", "aria-label": name, "aria-describedby": `fault-${j}` };
  const box = add(panel, "input", { type: "text", autocomplete: "off", spellcheck: false, ...roles });
  const fault = add(panel, "span", { id: `fault-${j}`, class: "fault" });
  const within = (value) => Math.min(Math.max(value, low), high);
  const stepBy = (keys, limit) => (event) => {
    if (!(event.key in keys)) return;
    event.preventDefault();
    const steps = Math.round((reading(j).value ?? start) / step) + keys[event.key];
    set(j, limit(Number((steps * step).toPrecision(15))));
  };
  const keys = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 };
  slider.disabled = low === high;
  slider.addEventListener("input", () =>
    set(j, whole ? slider.valueAsNumber : within(rounded(slider.valueAsNumber, high - low))));
  slider.addEventListener("keydown", stepBy({ ...keys, ArrowRight: 1, ArrowLeft: -1 }, within));
  box.addEventListener("keydown", stepBy(keys, (value) => value));
  box.addEventListener("input", () => set(j, box.value));
  return () => {
    const read = reading(j);
    if (box.value !== entries[j]) box.value = entries[j];
    if (!read.fault) slider.value = box.ariaValueNow = read.value;
    box.setAttribute("aria-invalid", Boolean(read.fault));
    fault.textContent = read.fault ?? "";
  };
}

// The inputs that matter most for the chosen target come first.
function showPanels(count) {
  const first = leading[model.classes ? 0 : byId("output").selectedIndex] ?? [];
  const order = [...new Set([along, ...first, ...model.inputs.keys()])].filter(Number.isInteger);
  byId("panels").replaceChildren();
  panels = order.slice(0, Math.max(count, PANELS_AT_ONCE)).map((j) => {
    const { name, label, categories } = model.inputs[j];
    const panel = add(byId("panels"), "div", { class: j === along ? "panel along" : "panel" });
    add(panel, "label", { for: `input-${j}` }, label);
    const viewBox = `0 0 240 ${categories.length ? 114 : 130}`;
    const frames = drawnOutputs().map((k, _, drawn) => {
      const subject = drawn.length > 1 ? model.targets[k] : "The prediction";
      if (drawn.length > 1) add(panel, "span", { class: "target" }, subject);
      return add(panel, "svg", { viewBox, role: "img", "aria-label": `${subject} against ${name}` });
    });
    return { j, frames, show: (categories.length ? addMenu : addSlider)(panel, j) };
  });
  byId("more").hidden = panels.length === order.length;
  byId("more").textContent = `Show more inputs (${order.length - panels.length} left)`;
  refresh();
  draw();
}

function refresh() {
  for (const panel of panels) panel.show();
  showPrediction();
  if (!drawing) requestAnimationFrame(draw); // a fast drag costs one drawing per frame
  drawing = true;
}

function showPrediction() {
  const [x, k, readout] = [point(), byId("output").selectedIndex, byId("prediction")];
  const unread = namesWhere((_, j) => Number.isNaN(x[j]));
  byId("panels").classList.toggle("unread", Boolean(unread));
  for (const id of ["classes", "others", "detail", "unit"]) byId(id).replaceChildren();
  if (unread) {
    readout.value = "–";
    delete readout.dataset.value;
    byId("outside").textContent = `No prediction until there is a number for ${unread}.`;
    return;
  }
  const outputs = predict(model, x);
  const span = ranges[k][1] - ranges[k][0];
  readout.value = model.classes ? chosenClass(model, outputs) : written(outputs[k], span);
  readout.dataset.value = outputs[k];
  if (model.classes) showClasses(outputs);
  else byId("unit").textContent = model.target_units[k] ?? "";
  for (const other of drawnOutputs().filter((drawn) => drawn !== k)) showTarget(x, other);
  if (model.uncertainty) {
    const [low, high] = interval(model, x)[k].map((end) => written(end, span));
    byId("detail").textContent = `${100 * model.uncertainty.level}% of new observations: ${low} to ${high}`;
  }
  const beyond = excess(model, x);
  const outside = namesWhere((_, j) => beyond[j] > 0);
  const fractions = namesWhere((each, j) => each.whole && x[j] % 1);
  byId("outside").textContent = [
    outside && `Outside the training range: ${outside}.`,
    !outside && support(model, x) > 0 && "Far from the data: no training row has a combination like this.",
    fractions && `The data has only whole numbers for ${fractions}.`,
  ].filter(Boolean).join(" ");
}

function showTarget(x, k) {
  const span = ranges[k][1] - ranges[k][0];
  const item = add(byId("others"), "li", {}, `${model.targets[k]} = `);
  add(item, "strong", {}, `${written(predict(model, x)[k], span)} ${model.target_units[k] ?? ""}`);
  if (!model.uncertainty) return;
  const [low, high] = interval(model, x)[k].map((end) => written(end, span));
  add(item, "span", { class: "aside" }, ` ${low} to ${high}`);
}

function showClasses(outputs) {
  const names = model.classes.slice(-outputs.length);
  const listed = [...outputs.keys()];
  if (listed.length > MOST_CLASSES) listed.sort((a, b) => outputs[b] - outputs[a]).length = MOST_CLASSES;
  for (const k of listed) {
    const item = add(byId("classes"), "li", { class: classStyle(k) }, `${names[k]} `);
    add(item, "strong", {}, model.probabilities ? percentage(outputs[k]) : written(outputs[k], 0));
  }
}

// The outputs as input j runs over its range. Far from the data, a band says little and would
// flatten the curves, so it is drawn there only once the point itself has gone there.
function profile(now, j) {
  const { categories, whole } = model.inputs[j];
  const levels = categories.length;
  const low = levels ? -0.5 : Math.min(controls[j].low, now[j]);
  const high = levels ? levels - 0.5 : Math.max(controls[j].high, now[j]);
  const length = j === along ? POINTS_ALONG : CURVE_POINTS;
  const grid = Array.from({ length }, (_, i) => low + ((high - low) * i) / (length - 1));
  const values = levels ? categories.keys() : [now[j], ...(whole ? grid.map(Math.round) : grid)];
  const strayed = support(model, now) > 0;
  const samples = [...new Set(values)].sort((a, b) => a - b).map((value) => {
    const x = moved(now, j, value);
    const far = support(model, x) > 0;
    const bands = model.uncertainty && (strayed || !far) ? interval(model, x) : [];
    return { x: value, y: predict(model, x), far, bands };
  });
  return { levels, low, high, samples };
}

function draw() {
  drawing = false;
  const now = point();
  if (now.some(Number.isNaN)) return;
  const profiles = panels.map(({ j }) => profile(now, j));
  drawnOutputs().forEach((k, frame) => drawOutput(now, profiles, k, frame));
}

function drawOutput(now, allProfiles, k, frame) {
  const withBand = (sample) => ({ ...sample, band: sample.bands[k]?.every(Number.isFinite) ? sample.bands[k] : null });
  const profiles = allProfiles.map((whole) => ({ ...whole, samples: whole.samples.map(withBand) }));
  let curves = model.classes
    ? ranges.map((_, i) => ({ k: i, style: classStyle(i) + (i === k ? " stressed" : "") }))
    : [{ k, style: "" }];
  // Beside the other classes, a small risk would be a flat line at 0. So it gets its own scale.
  const alone = rare?.includes(k);
  if (alone) curves = [curves[k]];
  const threshold = model.costs?.length === 2 ? model.costs[1 - k] / (model.costs[0] + model.costs[1]) : null;
  // All panels share one scale, so that a steeper curve means a stronger input.
  const heights = profiles.flatMap(({ samples }) =>
    samples.flatMap(({ y, band }) => [...curves.map((curve) => y[curve.k]), ...(band ?? [])]));
  const finite = (alone ? [threshold] : ranges[k]).concat(heights).filter(Number.isFinite);
  const scale = finite.length ? [-largest(finite.map((y) => -y)), largest(finite)] : [0, 1];
  const logarithmic = Boolean(alone) && scale[1] > 0;
  if (logarithmic) scale[0] = Math.max(scale[0], scale[1] / WIDEST_RATIO);
  byId("logarithmic").hidden = !logarithmic;
  const y = predict(model, now)[k];
  const here = (j) => ({ x: now[j], y, threshold });
  panels.forEach(({ j, frames }, i) => drawPanel(frames[frame], profiles[i], scale, curves, here(j), logarithmic));
}

function open(saved) {
  ({ model, controls, leading, ranges, rare, along } = views[byId("group").selectedIndex]);
  entries = saved?.entries ?? controls.map(({ start }) => String(start));
  const kind = model.probabilities ? "probability" : "score";
  const names = model.classes?.slice(-ranges.length).map((name) => `${kind} of ${name}`);
  byId("output").replaceChildren();
  for (const name of names ?? model.targets) add(byId("output"), "option", {}, name);
  byId("output").hidden = ranges.length === 1;
  const outputs = model.classes ? predict(model, point()) : [0];
  byId("output").selectedIndex = saved?.output ?? rare?.[0] ?? Math.max(outputs.indexOf(largest(outputs)), 0);
  byId("subject").textContent = model.classes || ranges.length === 1 ? `${model.targets[0]} =` : "=";
  showPanels(panels.length);
}

function start() {
  const saved = history.state?.fingerprint === fingerprint ? history.state : null;
  for (const view of views) add(byId("group"), "option", {}, view.name ?? "");
  byId("group").hidden = views[0].name === undefined;
  byId("group").selectedIndex = saved?.group ?? 0;
  byId("group").addEventListener("input", () => {
    const numeric = model.inputs.every((each) => !each.categories.length); // codes differ by group
    open(numeric ? { entries } : null);
  });
  byId("output").addEventListener("input", () => showPanels(panels.length));
  byId("more").addEventListener("click", () => showPanels(panels.length + PANELS_AT_ONCE));
  byId("reset").addEventListener("click", () => open(null));
  for (const type of ["change", "keyup", "click"]) byId("profiler").addEventListener(type, remember);
  addEventListener("pageshow", () => setTimeout(refresh));
  open(saved);
}

start();
