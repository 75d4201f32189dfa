// The pages about regions. The address holds the chosen `region`, the `city` on show, the column
// that gives the `colour`, and the `only` class to show.

const LIKENESS = "Likeness";
const mapped = data.columns.filter((column) => column.values);
const outline = L.layerGroup().addTo(map);
let colouring = mapped[0];
dots.share = 0.2; // large enough to show a colour

function likenessTo(chosen) {
  const { directions, unit } = data.likeness;
  const product = (other) =>
    other.reduce((sum, value, axis) => sum + value * directions[chosen][axis], 0);
  const values = directions.map((other) => product(other) / unit ** 2);
  return { name: LIKENESS, values, cuts: [0, 0.15, 0.3, 0.45, 0.6, 0.75] };
}

const tableColumns = [
  { name: "Region", value: titleWithId, cell: (row) => regionAnchor(row, true) },
  ...data.columns
    .filter((column) => column.in_table)
    .map((column) => {
      const isNumber = Boolean(column.values) && !column.classes;
      const cell = (row) => cellText(column, row);
      return {
        name: column.name,
        isNumber,
        isProse: !column.values,
        cell,
        value: isNumber ? (row) => column.values[row] : cell,
      };
    }),
];

// Landmarks, or else the regions' own names, the widest region first.
function namesToShow() {
  if (atlas.landmarks.length) return atlas.landmarks.filter(({ row }) => shown.shapes[row]);
  const width = (row) =>
    boundsOf(shown.shapes[row]).getEast() - boundsOf(shown.shapes[row]).getWest();
  const named = shown.rows.filter((row) => atlas.titles[row] !== atlas.ids[row]);
  return named.sort((a, b) => width(b) - width(a)).map(labelOf);
}

function markChoice(row) {
  outline.clearLayers();
  if (row === undefined) return;
  for (const [colour, weight] of [
    ["paper", 6],
    ["ink", 2.5],
  ]) {
    outline.addLayer(
      shapeOf(row, { color: themed(colour), weight, radius: 9, fill: false, interactive: false }),
    );
  }
  follow(boundsOf(shown.shapes[row]), 16);
}

function show() {
  const chosen = rowOf.get(address.get("region"));
  const isChosen = chosen !== undefined;
  const city = atlas.cities.find((name) => name === address.get("city")) ?? atlas.cities[0];
  showCity(isChosen ? atlas.cities[chosen] : city);

  const likeness = isChosen && data.likeness && likenessTo(chosen);
  colouring = mapped.find(({ name }) => name === address.get("colour")) || likeness || mapped[0];
  const only =
    colouring.classes?.[address.get("only") - 1] === undefined ? null : address.get("only") - 1;
  byId("colour").replaceChildren(
    ...[likeness, ...mapped].filter(Boolean).map(({ name }) => option(name)),
  );
  byId("colour").value = colouring.name;

  markChoice(chosen);
  paint(colouring, only);
  showCard(isChosen && card(chosen, likeness), { region: "", city: shown.city ?? "" });
  showInSearch(chosen);
  const keptClear = isChosen ? [{ name: "", at: centres[chosen] }] : [];
  showLabels([...keptClear, ...namesToShow()]);
  const listed = data.order.filter((row) => only === null || colouring.values[row] === only);
  showRows(tableColumns, listed);
}

byId("city").append(...[...new Set(atlas.cities)].map(option));
byId("city").hidden = !atlas.cities.length;
byId("city").onchange = ({ target }) => address.set({ city: target.value, region: "" });
byId("colour").onchange = ({ target }) =>
  address.set({ colour: target.value === LIKENESS ? "" : target.value, only: "" });
respond(shown.layer, chooseRegion, (row) => [
  element("b", {}, atlas.titles[row]),
  quiet(`${colouring.name}: ${cellText(colouring, row)}`),
]);
enableSearch(chooseRegion);
address.watch(show);
