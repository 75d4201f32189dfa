// Colours the regions by one of `data.columns`, and writes the legend.

function classColours(count) {
  const named = themed("classes").split(" ");
  return Array.from({ length: count }, (_, code) => named[code] ?? `hsl(${code * 137.5} 45% 58%)`);
}

// A colouring has `keys` of a colour and a name, and gives each value's key.
function byClass({ classes }) {
  const colours = classColours(classes.length);
  return {
    keys: classes.map((name, code) => ({ name, colour: colours[code] })),
    keyOf: (code) => code,
  };
}

// Cuts that leave about as many values in each shade, since a city's figures are mostly skewed.
function evenCuts(sorted, shades) {
  const aboveLeast = sorted.filter((value) => value > sorted[0]);
  if (!aboveLeast.length) return [];
  const leastFillsAShade = sorted.length - aboveLeast.length > sorted.length / shades; // many zeros
  const [values, first] = leastFillsAShade ? [aboveLeast, 0] : [sorted, 1];
  const shares = Array.from(
    { length: shades - 1 },
    (_, step) => (step + first) / (shades - 1 + first),
  );
  return [...new Set(shares.map((share) => values[Math.floor(share * values.length)]))];
}

function byNumber({ values, signed, cuts }) {
  const shades = themed(signed ? "diverging" : "rising").split(" ");
  const known = shown.rows.map((row) => values[row]).filter((value) => value !== null);
  const sorted = Float64Array.from(known, signed ? Math.abs : Number).sort();
  cuts ??= evenCuts(sorted, signed ? (shades.length + 1) / 2 : shades.length);
  if (signed) cuts = [...cuts.map((cut) => -cut).reverse(), ...cuts];
  const keyOf = (value) =>
    cuts.filter((cut) => (signed && cut < 0 ? value > cut : value >= cut)).length;
  const least = known.reduce((a, b) => Math.min(a, b), Infinity);
  const keys = [least, ...cuts].map((low, step) => ({
    name: step || least < (cuts[0] ?? Infinity) ? number(low) : "",
    colour: shades[Math.round((cuts.length ? step / cuts.length : 0.5) * (shades.length - 1))],
  }));
  return { keys, keyOf };
}

const hatchings = new Map();
function hatched(colour) {
  if (!hatchings.has(colour)) {
    const pen = new OffscreenCanvas(6, 6).getContext("2d");
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 6, 6);
    // A dark and a light stripe show on any colour, and leave its shade as it is.
    ["#000a", "#fffa"].forEach((stripe, offset) => {
      pen.fillStyle = stripe;
      for (let x = 0; x < 6; x++) pen.fillRect(x, (6 + offset - x) % 6, 1, 1);
    });
    hatchings.set(colour, pen.createPattern(pen.canvas, "repeat"));
  }
  return hatchings.get(colour);
}

// `only` is the one class to colour, or null for all.
function paint(column, only) {
  const { keys, keyOf } = column.classes ? byClass(column) : byNumber(column);
  const [blank, edge] = ["blank", atlas.outlines ? "paper" : "quiet"].map(themed);
  const border = { color: edge, weight: Math.min(0.7, 12 / Math.sqrt(shown.rows.length)) };
  hatchings.clear();
  for (const row of shown.rows) {
    const value = column.values[row];
    const isBlank = value === null || (only !== null && value !== only);
    const colour = isBlank ? blank : keys[keyOf(value)].colour;
    const isDoubtful = data.fillings[row] || column.unsure?.[row];
    shown.shapes[row].setStyle({ fillColor: isDoubtful ? hatched(colour) : colour, ...border });
  }
  showLegend(column, keys, only);
}

function showLegend(column, keys, only) {
  const blank = themed("blank");
  const classKey = ({ name, colour }, code) =>
    anchor({ only: code + 1 }, swatch((only ?? code) === code ? colour : blank), name);
  const shade = ({ name, colour }) => element("span", {}, swatch(colour), name);
  const legend = column.classes
    ? keys.map(classKey)
    : [element("div", { class: "ramp" }, keys.map(shade))];
  if (only !== null) legend.unshift(anchor({ only: "" }, element("b", {}, "Show all")));
  const occurs = (test) => shown.rows.some(test);
  if (occurs((row) => column.values[row] === null))
    legend.push(element("span", {}, swatch(blank), column.blank));
  const doubts = [
    occurs((row) => data.fillings[row]) && "filled in",
    occurs((row) => column.unsure?.[row]) && "far from any label",
  ].filter(Boolean);
  if (doubts.length)
    legend.push(
      element("span", {}, element("span", { class: "swatch hatched" }), doubts.join(", or ")),
    );
  byId("legend").replaceChildren(...legend);
  byId("legend").classList.toggle("classes", Boolean(column.classes));

  for (const dot of document.querySelectorAll("[data-class]")) {
    dot.style.background = classColours(Number(dot.dataset.class) + 1).at(-1);
  }
}
