// What every page's script needs: its data, its elements, and the choice kept in the address.

async function unpack(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

const byId = (id) => document.getElementById(id);
const data = await unpack(byId("data").textContent);

// Strings among the children become text nodes, so users' text is never read as markup.
function element(tag, attributes, ...children) {
  const isSvg = ["svg", "path"].includes(tag);
  const space = `http://www.w3.org/${isSvg ? "2000/svg" : "1999/xhtml"}`;
  const made = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const quiet = (...children) => element("div", { class: "quiet" }, ...children);
const swatch = (colour) => element("span", { class: "swatch", style: `background: ${colour}` });
const option = (name) => element("option", { value: name }, name);
const facts = (pairs) =>
  element(
    "dl",
    {},
    pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
const entry = (figure, ...children) =>
  element("li", {}, element("span", { class: "figure" }, figure), ...children);

const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
function number(value) {
  if (value === null) return "–";
  return (Math.abs(value) < 100 ? DIGITS : WHOLE).format(value).replace("-", "−");
}
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// The style sheet holds the colours of both themes.
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// The address is the page's only state, so a choice can be reloaded, shared and gone back from.
const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),

  // An empty value removes its name.
  set(changes) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value === "") state.delete(name);
      else state.set(name, value);
    }
    history.pushState(null, "", Object.assign(new URL(location), { hash: state }));
    this.show();
  },

  watch(show) {
    this.show = show;
    addEventListener("hashchange", show);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
    show();
    if (!byId("choice").hidden) reveal();
  },
};

const anchor = (changes, ...children) =>
  element("a", { href: `#${new URLSearchParams(changes)}` }, ...children);

// An anchor changes only the part of the address that it names.
addEventListener("click", (event) => {
  const clicked = event.target.closest("a[href^='#']");
  if (!clicked || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  address.set(Object.fromEntries(new URLSearchParams(clicked.hash.slice(1))));
  reveal();
});

// Scrolls so that the map and the start of the answer are both on the screen.
function reveal() {
  const top = byId("explorer").getBoundingClientRect().top;
  const answer = document.querySelector("aside").getBoundingClientRect().top;
  if (top < 0 || answer > innerHeight * 0.6) byId("explorer").scrollIntoView();
}

// Puts a choice's card in the place of the overview. `clear` is the change that undoes the choice.
function showCard(children, clear) {
  const back = anchor(clear, "✕ Close");
  back.className = "back";
  byId("choice").replaceChildren(...(children ? [back, ...children.filter(Boolean)] : []));
  byId("choice").hidden = !children;
  byId("overview").hidden = Boolean(children);
  byId("explorer").classList.toggle("chosen", Boolean(children));
}
