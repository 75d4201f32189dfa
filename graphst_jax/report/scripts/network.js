// The network page. The address holds the chosen `node` or `link`, and the `only` kind to show.

const BEST = 8;

const linksOf = rows.map(() => []);
for (const link of links) for (const place of new Set(link.places)) linksOf[place].push(link);

// A platform's id starts with its station's.
function nodeTitle(node) {
  const place = data.placeOf[node];
  return atlas.titles[place] + data.nodes[node].slice(atlas.ids[place].length);
}
const linkTitle = ({ nodes, directed }) => nodes.map(nodeTitle).join(directed ? " → " : " — ");
const chooseNode = (row) => ({ node: atlas.ids[row], link: "" });
const chooseLink = ({ index }) => ({ node: "", link: index + 1 });
const isFound = ({ kind }) => kind !== "missed";
const delay = ({ lag }) => data.delays[lag] ?? "–";
function percent({ confidence }) {
  if (confidence === null) return "–";
  return confidence > 0.99 ? ">99%" : `${Math.round(100 * confidence)}%`;
}

const hasConfidence = links.some((link) => link.confidence !== null);
const hasTruth = links.some((link) => link.kind !== "found");
const columns = [
  { name: "Link", value: linkTitle, cell: (link) => anchor(chooseLink(link), linkTitle(link)) },
  hasConfidence && {
    name: "Confidence",
    isNumber: true,
    value: (link) => link.confidence,
    cell: percent,
  },
  { name: "Delay", isNumber: true, value: (link) => link.lag, cell: delay },
  {
    name: "Weight",
    isNumber: true,
    value: (link) => link.weight,
    cell: (link) => number(link.weight),
  },
  hasTruth && { name: "Verdict", value: (link) => link.kind, cell: (link) => link.kind },
].filter(Boolean);

function linkEntry(link) {
  const about = [link.lag !== null && `Delay: ${delay(link)}`, hasTruth && link.kind].filter(
    Boolean,
  );
  const figure = link.confidence !== null && `${percent(link)} sure`;
  return entry(figure, anchor(chooseLink(link), linkTitle(link)), quiet(about.join(" · ")));
}

function linkCard(link) {
  const ends = [...new Set(link.places)].map((row) =>
    quiet(anchor(chooseNode(row), `All links of ${atlas.titles[row]}`)),
  );
  const figures = columns.slice(1).map((column) => [column.name, column.cell(link)]);
  return [element("h2", {}, linkTitle(link)), facts(figures), seriesPlot(link.nodes), ...ends];
}

function nodeCard(row) {
  const found = linksOf[row].filter(isFound).length;
  return [
    element("h2", {}, titleWithId(row)),
    quiet(`${counted(found, "link")} found`),
    element("ul", { class: "entries" }, linksOf[row].map(linkEntry)),
  ];
}

function paintDots(chosen) {
  const [ink, paper] = ["ink", "paper"].map(themed);
  const filled = { fillColor: ink, color: paper, weight: 0.7 };
  const hollow = { fillColor: paper, color: ink, weight: 3 };
  for (const row of rows) shown.shapes[row].setStyle(chosen.includes(row) ? hollow : filled);
}

function show() {
  const row = rowOf.get(address.get("node"));
  const chosen = links[address.get("link") - 1];
  const filter = filters.get(address.get("only"));
  const kept = filter ? links.filter(filter) : links;
  const focus = chosen ? [chosen] : linksOf[row];
  const places = chosen?.places ?? (focus ? [row] : []);
  const around = [...new Set([...places, ...(focus ?? []).flatMap((link) => link.places)])];

  byId("only").value = filter ? address.get("only") : "";
  showCard(chosen ? linkCard(chosen) : focus && nodeCard(row), { node: "", link: "" });
  showInSearch(row);
  if (focus) follow(L.latLngBounds(around.map((place) => centres[place])), chosen ? 80 : 250);
  paintLinks(kept, focus);
  paintDots(places);
  showLabels([...around, ...busiestFirst].map(labelOf));
  showRows(columns, kept);
}

const filters = new Map();
if (hasConfidence) filters.set("At least 90% sure", (link) => link.confidence >= 0.9);
for (const key of document.querySelectorAll("#legend [data-kind]")) {
  const { kind } = key.dataset;
  const { colour, dashArray = "none" } = KINDS[kind];
  key.prepend(stroke({ stroke: `var(--${colour})`, "stroke-dasharray": dashArray }));
  if (hasTruth) filters.set(`Only ${kind}`, (link) => link.kind === kind);
}
byId("only").append(...[...filters.keys()].map(option));
byId("only").hidden = !filters.size;
byId("only").onchange = ({ target }) => address.set({ only: target.value });
byId("best").append(...links.filter(isFound).slice(0, BEST).map(linkEntry));

const busiestFirst = [...rows].sort((a, b) => linksOf[b].length - linksOf[a].length);
showCity(undefined);
respond(shown.layer, chooseNode, titleWithId);
respond(drawLines(), chooseLink, linkTitle);
enableSearch(chooseNode);
address.watch(show);
