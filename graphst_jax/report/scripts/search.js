// The search box. Typing lists the matches; only Enter or a click on one makes a choice.

const MATCHES = 8;
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("’", "'").toLowerCase().trim();

// The rows that `text` names exactly, and those that only hold it.
function matchesOf(text) {
  if (rowOf.has(text.trim())) return { exact: [rowOf.get(text.trim())], partial: [] };
  const query = folded(text);
  const partial = rows.filter((row) => folded(titleWithId(row)).includes(query));
  const exact = partial.filter((row) =>
    [atlas.ids[row], atlas.titles[row], titleWithId(row)].map(folded).includes(query),
  );
  const landmarks = atlas.landmarks.filter(({ name }) => folded(name) === query);
  return { exact: exact.length ? exact : landmarks.map(({ row }) => row), partial };
}

// `changeOf` gives the change of address that chooses a row.
function enableSearch(changeOf) {
  const [box, list] = [byId("search"), byId("matches")];
  function suggest() {
    const { exact, partial } = matchesOf(box.value);
    const found = [...new Set([...exact, ...partial])];
    const lines = found
      .slice(0, MATCHES)
      .map((row) =>
        anchor(changeOf(row), [titleWithId(row), atlas.cities[row]].filter(Boolean).join(", ")),
      );
    if (!found.length) lines.push(quiet(`Nothing is called “${box.value.trim()}”.`));
    if (found.length > MATCHES) lines.push(quiet(`and ${number(found.length - MATCHES)} more`));
    list.replaceChildren(...lines);
    list.hidden = !box.value.trim();
    // Part of a name is enough if only one has it. Part of a number is another number.
    return exact.length || /\d/.test(box.value) ? exact : partial;
  }
  box.oninput = suggest;
  box.onfocus = () => box.select();
  byId("finder").onsubmit = (event) => {
    event.preventDefault();
    const meant = suggest();
    if (meant.length !== 1) return;
    address.set(changeOf(meant[0]));
    if (matchMedia("(pointer: coarse)").matches) box.blur(); // puts the keyboard away
    reveal();
  };
  byId("finder").onkeydown = (event) => {
    const stops = [box, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") list.hidden = true;
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  };
  addEventListener("click", ({ target }) => {
    if (target !== box) list.hidden = true;
  });
}

// Keeps the box in step with the choice, however that was made.
function showInSearch(row) {
  byId("search").value = row === undefined ? "" : titleWithId(row);
  byId("matches").hidden = true;
}
