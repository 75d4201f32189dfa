// The map of every page: Leaflet with no tiles, drawing the places of `data.atlas` on a canvas.

const atlas = data.atlas;
const rows = [...atlas.ids.keys()];
const rowOf = new Map(atlas.ids.map((id, row) => [id, row]));
const titleWithId = (row) =>
  atlas.titles[row] === atlas.ids[row]
    ? atlas.ids[row]
    : `${atlas.titles[row]} (${atlas.ids[row]})`;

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
function leaveWheelToPage(event) {
  if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
}
function leaveFingerToPage(event) {
  if (event.pointerType === "touch") map.dragging.disable();
  else map.dragging.enable();
}
frame.addEventListener("wheel", leaveWheelToPage, { capture: true });
frame.addEventListener("pointerdown", leaveFingerToPage, { capture: true });

const toLatLng = ([x, y]) => L.latLng(y / atlas.unit, x / atlas.unit);
const centres = atlas.centres.map(toLatLng);

function ring(steps) {
  const corners = [];
  for (let index = 0, x = 0, y = 0; index < steps.length; index += 2) {
    x += steps[index];
    y += steps[index + 1];
    corners.push(toLatLng([x, y]));
  }
  return corners;
}

// A place's outline, or a dot if it has none.
function shapeOf(row, options) {
  if (!atlas.outlines) return L.circleMarker(centres[row], options);
  return L.polygon(
    atlas.outlines[row].map((part) => part.map(ring)),
    { smoothFactor: 0.3, ...options },
  );
}
const boundsOf = (shape) => shape.getBounds?.() ?? L.latLngBounds([shape.getLatLng()]);

// The places on show, which are those of one city, and the shape of each by its row.
const shown = { city: null, rows: [], shapes: [], layer: L.featureGroup().addTo(map) };
const fit = (bounds) =>
  map.fitBounds(bounds, { padding: atlas.outlines ? [8, 8] : [30, 30], animate: false });

// The bounds of the places on show, less any far island that would leave the rest a speck.
function mainland() {
  const tail = Math.floor(shown.rows.length / 100);
  const [lats, lngs] = ["lat", "lng"].map((axis) =>
    Float64Array.from(shown.rows, (row) => centres[row][axis]).sort(),
  );
  const bulk = L.latLngBounds(
    [tail, -1 - tail].map((index) => [lats.at(index), lngs.at(index)]),
  ).pad(0.5);
  const near = shown.rows.filter((row) => bulk.contains(centres[row]));
  return near.reduce(
    (bounds, row) => bounds.extend(boundsOf(shown.shapes[row])),
    L.latLngBounds([]),
  );
}

function showCity(city) {
  if (city === shown.city) return;
  shown.city = byId("city").value = city;
  shown.rows = rows.filter((row) => atlas.cities[row] === city);
  shown.shapes = [];
  shown.layer.clearLayers();
  for (const row of shown.rows)
    shown.shapes[row] = shapeOf(row, { subject: row, fillOpacity: 1 }).addTo(shown.layer);
  fit(mainland());
}

// Dots grow as the map closes in and fewer share the screen.
const dots = { share: 0.11 }; // of the room that each has
map.on("moveend", () => {
  if (atlas.outlines) return;
  const view = map.getBounds();
  const inView = shown.rows.filter((row) => view.contains(centres[row])).length;
  const radius = Math.max(2, Math.min(7, (dots.share * map.getSize().y) / Math.sqrt(inView)));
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

// Each shape of `layer` has a subject. A click changes the address by `changeOf` that subject, and
// pointing at it shows what `describe` says.
function respond(layer, changeOf, describe) {
  const tooltip = L.tooltip({ direction: "top", offset: [0, -8] });
  layer.on("click", ({ propagatedFrom: shape }) => {
    tooltip.close();
    address.set(changeOf(shape.options.subject));
    reveal();
  });
  if (!matchMedia("(hover: hover)").matches) return;
  layer.on("mouseover", ({ propagatedFrom: shape, latlng }) => {
    tooltip
      .setContent(element("div", {}, describe(shape.options.subject)))
      .setLatLng(latlng)
      .openOn(map);
  });
  layer.on("mouseout", () => tooltip.close());
}

function position(at) {
  const { lat, lng } = at.wrap();
  const degrees = (value, sides) => `${Math.abs(value).toFixed(4)}° ${sides[Number(value < 0)]}`;
  return `${degrees(lat, "NS")}, ${degrees(lng, "EW")}`;
}

function addControl(corner, made) {
  L.DomEvent.disableClickPropagation(made);
  Object.assign(L.control({ position: corner }), { onAdd: () => made }).addTo(map);
}

const whole = element(
  "a",
  { id: "whole", href: "", role: "button", title: "Show the whole map" },
  "⤢",
);
L.DomEvent.on(whole, "click", L.DomEvent.stop).on(whole, "click", () =>
  fit(shown.layer.getBounds()),
);
L.control.zoom({ position: "topright" }).addTo(map);
addControl("topright", element("div", { class: "leaflet-bar" }, whole));

if (atlas.onEarth) {
  L.control.scale().addTo(map);
  addControl("bottomright", element("div", { id: "position" }));
  map.on("moveend mousemove", ({ latlng = map.getCenter() }) => {
    byId("position").textContent = position(latlng);
  });
}
