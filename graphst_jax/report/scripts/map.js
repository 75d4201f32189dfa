// The map of every page: Leaflet with no tiles, drawing the places of `data.atlas` on a canvas.

const atlas = data.atlas;
const rows = [...atlas.ids.keys()];
const rowOf = new Map(atlas.ids.map((id, row) => [id, row]));
const titleWithId = (row) =>
  atlas.titles[row] === atlas.ids[row] ? atlas.ids[row] : `${atlas.titles[row]} (${atlas.ids[row]})`;

const map = L.map("map", {
  crs: atlas.onEarth ? L.CRS.EPSG3857 : L.CRS.Simple,
  renderer: L.canvas({ tolerance: atlas.outlines ? 0 : 5 }),
  attributionControl: false,
  zoomControl: false,
  zoomAnimation: false, // Leaflet ignores a new view while it animates
  zoomSnap: 0,
  maxZoom: 20,
});
globalThis.leafletMap = map; // for the console and for tests

// The wheel and a single finger scroll the page. Ctrl, a pinch or two fingers move the map.
const frame = byId("map").parentElement;
frame.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), true);
frame.addEventListener(
  "pointerdown",
  (event) => (event.pointerType === "touch" ? map.dragging.disable() : map.dragging.enable()),
  true,
);

const toLatLng = ([x, y]) => L.latLng(y / atlas.unit, x / atlas.unit);
const centres = atlas.centres.map(toLatLng);

function ring(steps) {
  const corners = [];
  for (let index = 0, x = 0, y = 0; index < steps.length; index += 2) {
    corners.push(toLatLng([(x += steps[index]), (y += steps[index + 1])]));
  }
  return corners;
}

// A place's outline, or a dot if it has none.
function shapeOf(row, options) {
  if (!atlas.outlines) return L.circleMarker(centres[row], options);
  return L.polygon(atlas.outlines[row].map((part) => part.map(ring)), { smoothFactor: 0.3, ...options });
}
const boundsOf = (shape) => shape.getBounds?.() ?? L.latLngBounds([shape.getLatLng()]);

// The places on show, which are those of one city, and the shape of each by its row.
const shown = { city: null, rows: [], shapes: [], layer: L.featureGroup().addTo(map) };
const showWhole = () =>
  map.fitBounds(shown.layer.getBounds(), { padding: atlas.outlines ? [8, 8] : [30, 30], animate: false });

function showCity(city) {
  if (city === shown.city) return;
  shown.city = byId("city").value = city;
  shown.rows = rows.filter((row) => atlas.cities[row] === city);
  shown.shapes = [];
  shown.layer.clearLayers();
  for (const row of shown.rows) shown.shapes[row] = shapeOf(row, { row, fillOpacity: 1 }).addTo(shown.layer);
  showWhole();
}

// Dots grow as the map closes in and fewer share the screen.
map.on("moveend", () => {
  if (atlas.outlines) return;
  const view = map.getBounds();
  const inView = shown.rows.filter((row) => view.contains(centres[row])).length;
  const radius = Math.max(2, Math.min(7, map.getSize().y / 9 / Math.sqrt(inView)));
  for (const row of shown.rows) shown.shapes[row].setRadius(radius);
});

// Brings bounds into view, and close enough to span some pixels, but moves no more than it must.
function follow(bounds, leastPixels) {
  const pixels = map.project(bounds.getNorthEast()).distanceTo(map.project(bounds.getSouthWest()));
  const closer = pixels ? Math.max(0, Math.log2(leastPixels / pixels)) : 0;
  if (!closer && map.getBounds().contains(bounds)) return;
  const zoom = Math.min(map.getZoom() + closer, map.getBoundsZoom(bounds, false, [60, 60]));
  map.setView(bounds.getCenter(), zoom, { animate: false });
}

// Clicking a shape of `layer` calls `choose`, and pointing at one shows what `describe` says.
function respond(layer, choose, describe) {
  const tooltip = L.tooltip({ direction: "top", offset: [0, -8] });
  layer.on("click", ({ propagatedFrom: shape }) => {
    tooltip.close();
    choose(shape.options);
    reveal();
  });
  if (!matchMedia("(hover: hover)").matches) return;
  layer.on("mouseover", ({ propagatedFrom: shape, latlng }) => {
    tooltip.setContent(element("div", {}, describe(shape.options))).setLatLng(latlng).openOn(map);
  });
  layer.on("mouseout", () => tooltip.close());
}

// Names on the map: as many as fit without touching, the earlier ones first.
const CROWD = 150;
const labels = { wanted: [], layer: L.layerGroup().addTo(map) };
const labelOf = (row) => ({ name: atlas.titles[row], at: centres[row] });

function showLabels(wanted = labels.wanted) {
  labels.wanted = wanted;
  labels.layer.clearLayers();
  const screen = L.bounds([0, 0], map.getSize().subtract([0, atlas.onEarth ? 36 : 0])); // above the scale
  const view = map.getBounds();
  const inView = wanted.filter(({ at }) => view.contains(at));
  const air = atlas.outlines || inView.length > CROWD ? [22, 16] : [4, 2]; // names must not hide the map
  const taken = [];
  for (const { name, at, lift = atlas.outlines ? 0 : 12 } of inView) {
    const text = name.length > 24 ? `${name.slice(0, 23)}…` : name;
    const middle = map.latLngToContainerPoint(at).subtract([0, lift]);
    const half = L.point(text.length * 3.2, 6);
    const box = L.bounds(middle.subtract(half), middle.add(half));
    if (!screen.contains(box) || taken.some((other) => other.intersects(box))) continue;
    taken.push(L.bounds(box.min.subtract(air), box.max.add(air)));
    const html = element("span", {}, text);
    const icon = L.divIcon({ html, className: "label", iconSize: [0, 0], iconAnchor: [0, lift] });
    labels.layer.addLayer(L.marker(at, { icon, interactive: false, keyboard: false }));
  }
}
map.on("moveend", () => showLabels());

function position(at) {
  const { lat, lng } = at.wrap();
  const degrees = (value, sides) => `${Math.abs(value).toFixed(4)}° ${sides[Number(value < 0)]}`;
  return `${degrees(lat, "NS")}, ${degrees(lng, "EW")}`;
}

function addControl(corner, made) {
  L.DomEvent.disableClickPropagation(made);
  Object.assign(L.control({ position: corner }), { onAdd: () => made }).addTo(map);
}

const whole = element("a", { id: "whole", href: "", role: "button", title: "Show the whole map" }, "⤢");
L.DomEvent.on(whole, "click", L.DomEvent.stop).on(whole, "click", showWhole);
L.control.zoom({ position: "topright" }).addTo(map);
addControl("topright", element("div", { class: "leaflet-bar" }, whole));

if (atlas.onEarth) {
  L.control.scale().addTo(map);
  addControl("bottomright", element("div", { id: "position" }));
  map.on("moveend mousemove", ({ latlng = map.getCenter() }) => {
    byId("position").textContent = position(latlng);
  });
}
