// Choosing a region shades the others by their similarity to it, and lists the nearest.
const NEAREST = 8;
const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const bytes = Uint8Array.from(atob(city.directions), (letter) => letter.charCodeAt(0));
const directions = new Int16Array(bytes.buffer);
const width = directions.length / city.ids.length;
const regions = Bokeh.documents.map((each) => each.get_model_by_name("regions")).find(Boolean);
const clusterColours = regions.data.colour;

function cosine(first, second) {
  let sum = 0;
  for (let k = 0; k < width; k++) {
    sum += directions[first * width + k] * directions[second * width + k];
  }
  return sum / city.unit ** 2;
}

function shade(similarity) {
  const share = Math.min(1, Math.max(0, (similarity + 0.5) / 1.5));
  return city.shades[Math.round(share * (city.shades.length - 1))];
}

function listing(row, similarity) {
  const choose = () => (regions.selected.indices = [row]);
  const cell = element("td");
  cell.append(
    element("button", { className: "link", textContent: city.labels[row], onclick: choose }),
    element("div", { className: "quiet", textContent: city.mixes[row] }),
  );
  const line = element("tr");
  line.append(element("td", { className: "number", textContent: similarity.toFixed(2) }), cell);
  return line;
}

function show() {
  const [chosen] = regions.selected.indices;
  const none = chosen === undefined;
  byId("clusters").hidden = !none;
  byId("choice").hidden = byId("clear").hidden = none;
  const similarities = none ? [] : city.ids.map((_, row) => cosine(chosen, row));
  regions.data = { ...regions.data, colour: none ? clusterColours : similarities.map(shade) };
  if (none) return;
  const others = [...similarities.keys()].filter((row) => row !== chosen);
  const nearest = others.sort((a, b) => similarities[b] - similarities[a]).slice(0, NEAREST);
  byId("chosen").textContent = city.labels[chosen];
  byId("mix").textContent = city.mixes[chosen];
  byId("nearest").replaceChildren(...nearest.map((row) => listing(row, similarities[row])));
}

regions.selected.properties.indices.change.connect(show);
for (const label of city.labels) byId("labels").append(element("option", { value: label }));
byId("search").oninput = ({ target: { value } }) => {
  const row = Math.max(city.labels.indexOf(value), city.ids.indexOf(value.trim()));
  if (row >= 0) regions.selected.indices = [row];
};
byId("clear").onclick = () => {
  byId("search").value = "";
  regions.selected.indices = [];
};
