// The card of the chosen region: its figures, the regions most like it, and its day.

const ALIKE = 6;
const REASONS = 3;
const chooseRegion = (row) => ({ region: atlas.ids[row], only: "" });

function cellText({ values, classes, texts, blank }, row) {
  if (texts) return texts[row] || "–";
  if (values[row] === null) return blank;
  return classes ? classes[values[row]] : number(values[row]);
}

// A link to a region, with what tells it from its namesakes and whether it was filled in.
function regionAnchor(row, withCity) {
  const id = atlas.titles[row] !== atlas.ids[row] && atlas.ids[row];
  const about = [id, withCity && atlas.cities[row], data.fillings[row] && "filled in"].filter(
    Boolean,
  );
  return [
    anchor(chooseRegion(row), atlas.titles[row]),
    " ",
    element("span", { class: "quiet" }, about.join(" · ")),
  ];
}

// The traits that set both regions apart from their city in the same way, the most telling first.
function sharedTraits(first, second) {
  const { phrases, fitting, weights } = data.traits;
  const weightIn = (row, phrase) => weights[row][fitting[row].indexOf(phrase)] ?? 0;
  const lesser = (phrase) => Math.min(weightIn(first, phrase), weightIn(second, phrase));
  const shared = fitting[first].filter(lesser).sort((a, b) => lesser(b) - lesser(a) || a - b);
  return shared
    .slice(0, REASONS)
    .map((phrase) => phrases[phrase])
    .join(", ");
}

function mostAlike(chosen, { values }) {
  const others = rows.filter((row) => row !== chosen).sort((a, b) => values[b] - values[a]);
  const isAbroad = (row) => atlas.cities[row] !== atlas.cities[chosen];
  function list(id, heading, found) {
    const entries = found.slice(0, ALIKE).map((row) => {
      const reasons = sharedTraits(chosen, row);
      const likeness = values[row].toFixed(2).replace("-", "−");
      return entry(
        likeness,
        regionAnchor(row, isAbroad(row)),
        reasons && quiet(`Both: ${reasons}`),
      );
    });
    return found.length
      ? [element("h3", {}, heading), element("ol", { id, class: "entries" }, entries)]
      : [];
  }
  return [
    ...list(
      "alike",
      "Most alike",
      others.filter((row) => !isAbroad(row)),
    ),
    ...list("abroad", "Most alike in other cities", others.filter(isAbroad)),
  ];
}

function rhythmTable(row) {
  const most = Math.max(...data.rhythm.flatMap((part) => part.counts.map((counts) => counts[row])));
  if (!(most > 0)) return null;
  const bar = (count) =>
    element("td", { class: "bar", style: `--share: ${(100 * count) / most}%` }, number(count));
  const lines = data.rhythm.map(({ name, counts }) =>
    element(
      "tr",
      {},
      element("td", {}, name),
      counts.map((each) => bar(each[row])),
    ),
  );
  const headings = ["Trips by time", "Leaving", "Arriving"].map((name) => element("th", {}, name));
  return element("table", { id: "rhythm" }, element("tr", {}, headings), lines);
}

function card(row, likeness) {
  const id = atlas.titles[row] !== atlas.ids[row] && atlas.ids[row];
  const where = [id, atlas.cities[row], atlas.onEarth && position(centres[row])].filter(Boolean);
  const figures = (columns) => columns.map((column) => [column.name, cellText(column, row)]);
  const traits = sharedTraits(row, row);
  const warning = (text) => element("p", { class: "warning" }, text);
  return [
    element("h2", {}, atlas.titles[row]),
    quiet(where.join(" · ")),
    data.fillings[row] &&
      warning(`Its ${data.fillings[row]} were not observed, but filled in from other regions.`),
    data.columns.some((column) => column.unsure?.[row]) &&
      warning("It lies far from any label, so it is less certain."),
    facts([
      ...figures(data.columns.filter((column) => column.leads)),
      ...(traits ? [["Stands out for", traits]] : []),
    ]),
    ...(likeness ? mostAlike(row, likeness) : []),
    rhythmTable(row),
    facts(figures(data.columns.filter((column) => !column.leads))),
  ];
}
