// A network's links, and their lines and arrowheads on the map.

const MOST_INK = 600; // diagonals of the map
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
const drawn = links.filter(({ places }) => places[0] !== places[1]);
const arrows = L.layerGroup().addTo(map);
let lit = [];

// Links between the same two places bow apart, so that none hides another.
function drawLines() {
  const between = new Map();
  for (const link of drawn) {
    const pair = String([...link.places].sort());
    between.set(pair, [...(between.get(pair) ?? []), link]);
  }
  for (const group of between.values()) {
    group.forEach((link, turn) => {
      const [from, to] = link.places.map((place) => centres[place]);
      const side = link.places[0] < link.places[1] ? 1 : -1;
      const bow = (side * 0.3 * (turn - (group.length - 1) / 2)) / group.length;
      const along = (share, aside = 4 * share * (1 - share) * bow) => [
        from.lat + share * (to.lat - from.lat) - aside * (to.lng - from.lng),
        from.lng + share * (to.lng - from.lng) + aside * (to.lat - from.lat),
      ];
      const shares = bow ? [0, 0.2, 0.4, 0.6, 0.8, 1] : [0, 1];
      link.line = L.polyline(
        shares.map((share) => along(share)),
        { subject: link, smoothFactor: 0 },
      );
      link.arrow = [along(0.6), along(0.8)].map((point) => L.latLng(point));
    });
  }
  return L.featureGroup(drawn.map((link) => link.line))
    .addTo(map)
    .bringToBack();
}

// Arrowheads keep their size on the screen, and show only where a link is long enough for one.
function drawArrows() {
  const view = map.getBounds();
  const heads = {};
  for (const link of lit.filter((link) => link.directed && view.contains(link.arrow[0]))) {
    const [tip, ahead] = link.arrow.map((point) => map.project(point));
    const length = tip.distanceTo(ahead);
    if (length < 0.6 * ARROW) continue;
    const { x, y } = ahead.subtract(tip).multiplyBy(ARROW / length / 2);
    const corners = [
      [x, y],
      [-x - y, x - y],
      [y - x, -x - y],
    ].map((corner) => map.unproject(tip.add(corner)));
    (heads[link.kind] ??= []).push([corners]);
  }
  arrows.clearLayers();
  for (const [kind, corners] of Object.entries(heads)) {
    const style = {
      stroke: false,
      fillColor: themed(KINDS[kind].colour),
      fillOpacity: 1,
      fillRule: "nonzero",
    };
    arrows.addLayer(L.polygon(corners, { ...style, interactive: false, smoothFactor: 0 }));
  }
}

map.on("moveend", drawArrows);

// The first of some links, as many as can be told apart. More would only blot the map and slow it.
function legible(some) {
  const whole = L.latLngBounds(centres);
  const diagonal = map.distance(whole.getSouthWest(), whole.getNorthEast());
  let ink = 0;
  return some.filter(({ places: [from, to] }) => {
    ink += map.distance(centres[from], centres[to]);
    return ink <= MOST_INK * diagonal;
  });
}

// Shows the `kept` links. If some are in `focus`, those are bold and the others faint.
function paintLinks(kept, focus) {
  const colours = new Map(Object.keys(KINDS).map((kind) => [kind, themed(KINDS[kind].colour)]));
  const best = legible(kept);
  byId("thinned").textContent =
    best.length < kept.length ? `The map draws the first ${counted(best.length, "link")}.` : "";
  lit = (focus ?? best).filter((link) => link.line);
  const [bestSet, litSet] = [new Set(best), new Set(lit)];
  const width = drawn.length > 500 ? 1.5 : 2.5;
  for (const link of drawn) {
    const isLit = litSet.has(link);
    const isShown = isLit || bestSet.has(link);
    link.line.setStyle({
      color: colours.get(link.kind),
      dashArray: KINDS[link.kind].dashArray,
      weight: width * (0.5 + 0.5 * (link.confidence ?? 1)) + (focus && isLit ? 1.5 : 0),
      opacity: isLit ? 1 : 0.25,
      stroke: isShown,
      interactive: isShown,
    });
  }
  drawArrows();
}
