// The confusion matrix at the slider's threshold. The slider moves in log odds, so that the small
// thresholds of a rare class get as much room as the others.
(() => {
  const element = (id) => document.getElementById(id);
  const { labels, scores, actual, weights, threshold, costs } =
    JSON.parse(element("threshold-data").textContent);
  const slider = element("threshold-slider");
  const WIDEST_LOG_ODDS = 9;
  const logOdds = (p) => Math.min(Math.max(Math.log(p / (1 - p)), -WIDEST_LOG_ODDS), WIDEST_LOG_ODDS);
  const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");
  const quoted = (word) => (/^[\w.=+:][\w.=+:-]*$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

  function show(value) {
    const [rows, mass] = [0, 1].map(() => ({ found: 0, missed: 0, alarm: 0, quiet: 0 }));
    scores.forEach((score, i) => {
      const above = score > value;
      const kind = actual[i] ? (above ? "found" : "missed") : above ? "alarm" : "quiet";
      rows[kind] += 1;
      mass[kind] += weights?.[i] ?? 1;
    });
    for (const kind in rows) element(`count-${kind}`).textContent = rows[kind].toLocaleString("en-US");
    const total = mass.found + mass.missed + mass.alarm + mass.quiet;
    element("threshold-value").value = `${Number((100 * value).toPrecision(value > 0.99 ? 5 : 3))}%`;
    element("threshold-recall").textContent = percent(mass.found, mass.found + mass.missed);
    element("threshold-precision").textContent = percent(mass.found, mass.found + mass.alarm);
    element("threshold-cost").textContent = costs
      ? Number(((costs[0] * mass.missed + costs[1] * mass.alarm) / total).toPrecision(4))
      : percent(mass.missed + mass.alarm, total);
    element("threshold-keep").hidden = value === threshold;
    const option = `${labels[0].startsWith("-") ? "=" : " "}${quoted(`${labels[0]}=${value}`)}`;
    element("threshold-command").textContent =
      `shallownet decide model.json --threshold${option} --out model.json`;
  }

  function reset() {
    slider.value = logOdds(threshold);
    show(threshold);
  }

  slider.min = Math.min(logOdds(scores[0]), logOdds(threshold)) - 0.1;
  slider.max = Math.max(logOdds(scores.at(-1)), logOdds(threshold)) + 0.1;
  slider.addEventListener("input", () => {
    const value = 1 / (1 + Math.exp(-slider.valueAsNumber));
    show(Number(value.toPrecision(value > 0.99 ? 5 : 3)));
  });
  element("threshold-reset").addEventListener("click", reset);
  addEventListener("pageshow", () => setTimeout(reset));
  reset();
})();
