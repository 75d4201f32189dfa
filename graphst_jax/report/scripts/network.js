// The network page. The address holds the chosen `node` or `link`, and the `only` kind to show.

const BEST = 8;
const ARROW = 9; // pixels
// Each kind has a dash of its own, so that colour is not the only cue.
const KINDS = {
  missed: { colour: "quiet", dashArray: "1 5" },
  found: { colour: "first" },
  correct: { colour: "first" },
  reversed: { colour: "third", dashArray: "10 4 1 4" },
  false: { colour: "second", dashArray: "6 5" },
};

const links = data.ends.map((nodes, index) => ({
  index,
  nodes,
  places: nodes.map((node) => data.placeOf[node]),
  kind: data.kinds[index],
  directed: data.directed[index] ?? false,
  weight: data.weights[index] ?? null,
  confidence: data.confidence[index] ?? null,
  lag: data.lags[index] ?? null,
}));
const linksOf = rows.map(() => []);
for (const each of links) for (const place of new Set(each.places)) linksOf[place].push(each);

// A platform's id starts with its station's.
function nodeTitle(node) {
  const place = data.placeOf[node];
  return atlas.titles[place] + data.nodes[node].slice(atlas.ids[place].length);
}
const linkTitle = ({ nodes, directed }) => nodes.map(nodeTitle).join(directed ? " → " : " — ");
const chooseNode = (row) => ({ node: atlas.ids[row], link: "" });
const chooseLink = ({ index }) => ({ node: "", link: index + 1 });
const delay = ({ lag }) => data.delays[lag] ?? "–";
function percent({ confidence }) {
  if (confidence === null) return "–";
  return confidence > 0.99 ? ">99%" : `${Math.round(100 * confidence)}%`;
}

const hasConfidence = links.some((each) => each.confidence !== null);
const hasTruth = links.some((each) => each.kind !== "found");
const columns = [
  { name: "Link", value: linkTitle, cell: (each) => link(chooseLink(each), linkTitle(each)) },
  hasConfidence && { name: "Confidence", isNumber: true, value: (each) => each.confidence, cell: percent },
  { name: "Delay", isNumber: true, value: (each) => each.lag, cell: delay },
  { name: "Weight", isNumber: true, value: (each) => each.weight, cell: (each) => number(each.weight) },
  hasTruth && { name: "Verdict", value: (each) => each.kind, cell: (each) => each.kind },
].filter(Boolean);

function linkEntry(each) {
  const about = [each.lag !== null && `Delay: ${delay(each)}`, hasTruth && each.kind].filter(Boolean);
  const figure = each.confidence !== null && `${percent(each)} sure`;
  return entry(figure, link(chooseLink(each), linkTitle(each)), quiet(about.join(" · ")));
}

function linkCard(each) {
  const ends = [...new Set(each.places)].map((row) => quiet(link(chooseNode(row), `All links of ${atlas.titles[row]}`)));
  const figures = columns.slice(1).map((column) => [column.name, column.cell(each)]);
  return [element("h2", {}, linkTitle(each)), facts(figures), seriesPlot(each.nodes), ...ends];
}

function nodeCard(row) {
  const found = linksOf[row].filter((each) => each.kind !== "missed").length;
  return [
    element("h2", {}, titleWithId(row)),
    quiet(`${counted(found, "link")} found`),
    element("ul", { class: "entries" }, linksOf[row].map(linkEntry)),
  ];
}

// Links between the same two places bow apart, so that none hides another.
function drawLines() {
  const between = new Map();
  for (const each of drawn) {
    const pair = String([...each.places].sort());
    between.set(pair, [...(between.get(pair) ?? []), each]);
  }
  for (const group of between.values()) {
    group.forEach((each, turn) => {
      const [from, to] = each.places.map((place) => centres[place]);
      const side = each.places[0] < each.places[1] ? 1 : -1;
      const bow = (side * 0.3 * (turn - (group.length - 1) / 2)) / group.length;
      const along = (share, aside = 4 * share * (1 - share) * bow) => [
        from.lat + share * (to.lat - from.lat) - aside * (to.lng - from.lng),
        from.lng + share * (to.lng - from.lng) + aside * (to.lat - from.lat),
      ];
      const shares = bow ? [0, 0.2, 0.4, 0.6, 0.8, 1] : [0, 1];
      each.line = L.polyline(shares.map((share) => along(share)), { link: each, smoothFactor: 0 });
      each.arrow = [along(0.6), along(0.8)].map((point) => L.latLng(point));
    });
  }
}

// Arrowheads keep their size on the screen, and show only where a link is long enough for one.
function drawArrows() {
  const view = map.getBounds();
  const heads = {};
  for (const each of lit.filter((each) => each.directed && view.contains(each.arrow[0]))) {
    const [tip, ahead] = each.arrow.map((point) => map.project(point));
    const length = tip.distanceTo(ahead);
    if (length < 0.6 * ARROW) continue;
    const { x, y } = ahead.subtract(tip).multiplyBy(ARROW / length / 2);
    const corners = [[x, y], [-x - y, x - y], [y - x, -x - y]].map((corner) => map.unproject(tip.add(corner)));
    (heads[each.kind] ??= []).push([corners]);
  }
  arrows.clearLayers();
  for (const [kind, corners] of Object.entries(heads)) {
    const style = { stroke: false, fillColor: themed(KINDS[kind].colour), fillOpacity: 1, fillRule: "nonzero" };
    arrows.addLayer(L.polygon(corners, { ...style, interactive: false, smoothFactor: 0 }));
  }
}

function paint(kept, focus, places) {
  const colours = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, themed(KINDS[kind].colour)]));
  lit = (focus ?? kept).filter((each) => each.line);
  const [isKept, isLit] = [new Set(kept), new Set(lit)];
  const width = drawn.length > 500 ? 1.5 : 2.5;
  for (const each of drawn) {
    const weight = width * (0.5 + 0.5 * (each.confidence ?? 1)) + (focus && isLit.has(each) ? 1.5 : 0);
    const opacity = isLit.has(each) ? 1 : isKept.has(each) ? 0.25 : 0;
    each.line.setStyle({ color: colours[each.kind], dashArray: KINDS[each.kind].dashArray, weight, opacity, interactive: opacity > 0 });
  }
  const [ink, paper] = ["ink", "paper"].map(themed);
  for (const row of rows) {
    const style = places.includes(row) ? { fillColor: paper, color: ink, weight: 3 } : { fillColor: ink, color: paper, weight: 0.7 };
    shown.shapes[row].setStyle(style);
  }
  drawArrows();
}

function show() {
  const row = rowOf.get(address.get("node"));
  const chosen = links[address.get("link") - 1];
  const only = (byId("only").value = Object.hasOwn(filters, address.get("only")) ? address.get("only") : "");
  const kept = only ? links.filter(filters[only]) : links;
  const focus = chosen ? [chosen] : linksOf[row];
  const places = chosen?.places ?? (focus ? [row] : []);
  const around = [...new Set([...places, ...(focus ?? []).flatMap((each) => each.places)])];

  showCard(chosen ? linkCard(chosen) : focus && nodeCard(row), { node: "", link: "" });
  showInSearch(row);
  if (focus) follow(L.latLngBounds(around.map((place) => centres[place])), chosen ? 80 : 250);
  paint(kept, focus, places);
  showLabels([...around, ...busiestFirst].map(labelOf));
  showRows(columns, kept);
}

const filters = {};
if (hasConfidence) filters["At least 90% sure"] = (each) => each.confidence >= 0.9;
for (const key of document.querySelectorAll("#legend [data-kind]")) {
  const { kind } = key.dataset;
  key.prepend(stroke({ stroke: `var(--${KINDS[kind].colour})`, "stroke-dasharray": KINDS[kind].dashArray ?? "none" }));
  if (hasTruth) filters[`Only ${kind}`] = (each) => each.kind === kind;
}
byId("only").append(...Object.keys(filters).map(option));
byId("only").hidden = !Object.keys(filters).length;
byId("only").onchange = ({ target }) => address.set({ only: target.value });
byId("best").append(...links.filter((each) => each.kind !== "missed").slice(0, BEST).map(linkEntry));

const busiestFirst = [...rows].sort((a, b) => linksOf[b].length - linksOf[a].length);
const drawn = links.filter(({ places }) => places[0] !== places[1]);
let lit = [];
drawLines();
const lines = L.featureGroup(drawn.map((each) => each.line));
const arrows = L.layerGroup().addTo(map);
showCity(undefined);
lines.addTo(map).bringToBack();
map.on("moveend", drawArrows);
respond(shown.layer, ({ row }) => address.set(chooseNode(row)), ({ row }) => titleWithId(row));
respond(lines, ({ link }) => address.set(chooseLink(link)), ({ link }) => linkTitle(link));
enableSearch(chooseNode);
address.watch(show);
