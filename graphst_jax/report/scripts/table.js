// A table of any length: it sorts by any column, and lays out more rows when asked.

const FIRST_ROWS = 15;

let tabled = null;

// Leaves the table as the reader has sorted it, unless its rows are others.
function showRows(columns, rows) {
  const isSame =
    tabled?.length === rows.length && rows.every((row, index) => row === tabled[index]);
  if (!isSame) showTable(byId("table"), columns, rows);
  tabled = rows;
}

// A column has a name, the `value` of a row to sort by, and the `cell` that shows it.
function showTable(container, columns, rows, sorting = {}, shown = FIRST_ROWS) {
  const kind = ({ isNumber, isProse }) => ({ class: isNumber ? "number" : isProse ? "prose" : "" });
  const headings = columns.map((column, index) => {
    const button = element("button", {}, column.name);
    const heading = element("th", kind(column), button);
    if (sorting.column === column) heading.ariaSort = sorting.sign > 0 ? "ascending" : "descending";
    button.onclick = () => {
      const first = column.isNumber ? -1 : 1;
      const sign = sorting.column === column ? -sorting.sign : first;
      showTable(container, columns, sorted(rows, column, sign), { column, sign }, shown);
      container.querySelectorAll("th button")[index].focus();
    };
    return heading;
  });
  const lines = rows.slice(0, shown).map((row) =>
    element(
      "tr",
      {},
      columns.map((column) => element("td", kind(column), column.cell(row))),
    ),
  );
  const head = element("thead", {}, element("tr", {}, headings));
  const table = element("table", {}, head, element("tbody", {}, lines));
  container.replaceChildren(element("div", { class: "wide" }, table));
  if (rows.length > shown) {
    const more = element("button", { class: "more" }, "Show more");
    more.onclick = () => showTable(container, columns, rows, sorting, shown * 5);
    container.append(more, ` ${number(shown)} of ${number(rows.length)} shown`);
  }
}

// Rows with no value come last either way.
function sorted(rows, { value, isNumber }, sign) {
  const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const known = rows.filter((row) => value(row) !== null);
  known.sort((a, b) => sign * compare(value(a), value(b)));
  return known.concat(rows.filter((row) => value(row) === null));
}
