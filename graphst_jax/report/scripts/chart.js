// Small line charts. The second line is dashed, so that colour is not the only cue.

const PENS = [{ stroke: "var(--first)" }, { stroke: "var(--second)", "stroke-dasharray": "4 4" }];

// A line is a name and values, with null for a gap. Each has its own scale.
function chart(lines, ticks) {
  const keys = [];
  const paths = lines.map(({ name, values }, index) => {
    const known = values.filter((value) => value !== null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    const steps = values.map((value, step) => {
      if (value === null) return "";
      const point = `${step / (values.length - 1)} ${1 - (value - low) / (high - low || 1)}`;
      return (values[step - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
    });
    const range = known.length ? `${number(low)} to ${number(high)}` : "no readings";
    keys.push(element("span", {}, stroke(PENS[index]), `${name}: ${range}`));
    return element("path", { d: steps.join(""), ...PENS[index] });
  });
  const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img" };
  return element(
    "figure",
    { class: "chart" },
    element("figcaption", {}, keys),
    element("svg", { ...frame, "aria-label": lines.map((line) => line.name).join(" and ") }, paths),
    element(
      "div",
      { class: "ticks quiet" },
      ticks.map((tick) => element("span", {}, tick)),
    ),
  );
}

// A sample of a line, for a legend.
function stroke(pen) {
  const sample = element("path", { d: "M0 5H28", "stroke-width": 2, ...pen });
  return element("svg", { class: "stroke", viewBox: "0 0 28 10", "aria-hidden": true }, sample);
}

if (byId("curves")) {
  const { step, ...terms } = data.curves;
  const ticks = [step[0], step.at(-1)].map((each) => `step ${number(each)}`);
  for (const [name, values] of Object.entries(terms)) {
    byId("curves").append(chart([{ name, values }], ticks));
  }
}
