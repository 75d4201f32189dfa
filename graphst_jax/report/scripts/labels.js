// Names on the map: as many as fit without touching, the earlier ones first.

const CROWD = 150; // past this many, names keep further apart so as not to hide the map
const labels = { wanted: [], layer: L.layerGroup().addTo(map) };
const labelOf = (row) => ({ name: atlas.titles[row], at: centres[row] });

function showLabels(wanted = labels.wanted) {
  labels.wanted = wanted;
  labels.layer.clearLayers();
  const scaleHeight = atlas.onEarth ? 36 : 0;
  const screen = L.bounds([0, 0], map.getSize().subtract([0, scaleHeight]));
  const view = map.getBounds();
  const inView = wanted.filter(({ at }) => view.contains(at));
  const air = atlas.outlines || inView.length > CROWD ? [22, 16] : [4, 2];
  const taken = [];
  for (const { name, at, lift = atlas.outlines ? 0 : 12 } of inView) {
    const text = name.length > 24 ? `${name.slice(0, 23)}…` : name;
    const middle = map.latLngToContainerPoint(at).subtract([0, lift]);
    const half = L.point(text.length * 3.2, 6);
    const box = L.bounds(middle.subtract(half), middle.add(half));
    if (!screen.contains(box) || taken.some((other) => other.intersects(box))) continue;
    taken.push(L.bounds(box.min.subtract(air), box.max.add(air).add([0, lift / 2]))); // with its dot
    const html = element("span", {}, text);
    const icon = L.divIcon({ html, className: "label", iconSize: [0, 0], iconAnchor: [0, lift] });
    labels.layer.addLayer(L.marker(at, { icon, interactive: false, keyboard: false }));
  }
}
map.on("moveend", () => showLabels());
