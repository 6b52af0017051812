// Runs the primitives of shallownet.formats.export, for one row at a time.
"use strict";

const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

// The other elementwise primitives have the same names in Math.
const ELEMENTWISE = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "^": (a, b) => (a === 1 ? 1 : a ** b),
  power: Math.pow,
  neg: (a) => -a,
  min: (a, b) => Math.min(a, b),
  max: (a, b) => Math.max(a, b),
  less: (a, b) => a < b,
  at_most: (a, b) => a <= b,
  equal: (a, b) => a === b,
  isnan: Number.isNaN,
  and: (a, b) => a && b,
  or: (a, b) => a || b,
  not: (a) => !a,
  where: (a, b, c) => (a ? b : c),
};

const ROWWISE = {
  constant: (numbers) => numbers.map(Number),
  take: (columns, [x]) => columns.map((j) => x[j]),
  join: (_, parts) => parts.flat(),
  sum: (_, [x]) => [x.reduce((total, value) => total + value)],
  largest: (_, [x]) => [largest(x)],
  lookup: (table, [x]) => table[x[0]],
  matmul(weights, [x], width) {
    const y = Array(width).fill(0);
    for (let j = 0; j < x.length; j++) {
      const row = weights[j];
      for (let k = 0; k < width; k++) y[k] += x[j] * row[k];
    }
    return y;
  },
  distances: (centers, [x]) =>
    centers.map((center) => {
      let squares = 0;
      for (let j = 0; j < x.length; j++) squares += (x[j] - center[j]) ** 2;
      return squares;
    }),
  trees({ roots, outputs, columns, left, values }, [x], width) {
    const y = Array(width).fill(0);
    roots.forEach((node, t) => {
      while (left[node]) node = left[node] + (x[columns[node]] > values[node] ? 1 : 0);
      y[outputs[t]] += values[node];
    });
    return y;
  },
};

// An operand of width 1 is repeated.
function elementwise(rule, [a, b = a, c = a], width) {
  const [p, q, r] = [a, b, c].map((each) => (each.length > 1 ? 1 : 0));
  const y = [];
  for (let i = 0; i < width; i++) y.push(rule(a[i * p], b[i * q], c[i * r]));
  return y;
}

function run({ steps, needs }, name, x) {
  const known = [];
  for (const i of needs[name]) {
    const [op, width, positions, table] = steps[i];
    const operands = positions.map((j) => known[j]);
    if (op === "input") known[i] = x;
    else if (op in ROWWISE) known[i] = ROWWISE[op](table, operands, width);
    else known[i] = elementwise(ELEMENTWISE[op] ?? Math[op], operands, width);
  }
  return known[needs[name].at(-1)];
}

// The k predictions, scores or probabilities.
const predict = (model, x) => run(model.program, "outputs", x);

// For each output, the limits of a new observation, as in Model.predict_interval.
function interval(model, x) {
  const ends = run(model.program, "limits", x);
  const k = ends.length / 2;
  return ends.slice(0, k).map((lower, i) => [lower, ends[k + i]]);
}

// The distance from the training rows: 0 among them, as in Model.far_from_data.
const support = (model, x) => (model.program.needs.support ? run(model.program, "support", x)[0] : 0);

// How far each input lies outside its training range, in units of that range.
function excess(model, x) {
  return model.inputs.map(({ low, high }, j) => {
    if (low === null || high === null || Number.isNaN(x[j])) return 0;
    const span = high > low ? high - low : Math.max(Math.abs(high), 1);
    return Math.max(low - x[j], x[j] - high, 0) / span;
  });
}

function chosenClass(model, outputs) {
  const single = outputs.length < model.classes.length;
  const stakes = outputs.map((output, k) => output * (model.costs?.[k] ?? 1));
  return model.classes[single ? +(outputs[0] >= 0) : stakes.indexOf(largest(stakes))];
}
