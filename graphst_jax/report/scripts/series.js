// The plot of a link's two series, with a slider that moves it through time.

const STEPS_SHOWN = 120;

function readings(measure, node, start, stop) {
  const column = data.series.nodes.indexOf(node);
  const [low, level] = [measure.low[column], measure.level[column]];
  return measure.levels[column]
    .slice(start, stop)
    .map((each) => (each < 0 ? null : low + each * level));
}

function moment(step) {
  const { times, first } = data.series;
  if ((times?.[step] ?? null) === null) return `step ${number(first + step + 1)}`;
  const hasHours = times.some((time) => time % 86400);
  return new Date(times[step] * 1000)
    .toISOString()
    .slice(0, hasHours ? 16 : 10)
    .replace("T", " ");
}

function seriesPlot(nodes) {
  if (!data.series) return null;
  const steps = data.series.measures[0].levels[0].length;
  const width = Math.min(steps, STEPS_SHOWN);
  const range = { type: "range", max: steps - width, value: steps - width, "aria-label": "Time" };
  const [slider, charts] = [element("input", range), element("div", {})];
  slider.hidden = steps === width;
  slider.oninput = () => {
    const [start, stop] = [slider.valueAsNumber, slider.valueAsNumber + width];
    const plots = data.series.measures.map((measure) => {
      const name = (node) => [nodeTitle(node), measure.name].filter(Boolean).join(", ");
      const lines = nodes.map((node) => ({
        name: name(node),
        values: readings(measure, node, start, stop),
      }));
      return chart(lines, [start, stop - 1].map(moment));
    });
    charts.replaceChildren(...plots);
  };
  slider.oninput();
  const held = data.series.first ? ` The page holds the last ${number(steps)} steps.` : "";
  return element(
    "div",
    { id: "series" },
    charts,
    slider,
    quiet(`Each series has its own scale.${held}`),
  );
}
