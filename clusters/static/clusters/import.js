// The accounts are searched and sorted in the page, because a new page would read the cluster again and lose the choices.
const table = document.querySelector("#accounts table");
const search = document.getElementById("account-search");
const rows = [...table.tBodies[0].rows];
const headings = [...table.querySelectorAll("th[aria-sort]")];
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const address = new URL(location);

const keyOf = (heading) => new URL(heading.firstChild.href).searchParams.get("sort").replace(/^-/, "");
const textOf = (cell) => cell.textContent.trim();

function filter() {
  const words = search.value.trim().toLowerCase();
  for (const row of rows) row.hidden = ![...row.cells].slice(0, -1).some((cell) => textOf(cell).toLowerCase().includes(words));
  document.getElementById("no-account").hidden = rows.some((row) => !row.hidden);
}

function sort() {
  const wanted = address.searchParams.get("sort");
  for (const heading of headings) {
    heading.ariaSort = { [keyOf(heading)]: "ascending", [`-${keyOf(heading)}`]: "descending" }[wanted] ?? "none";
    if (heading.ariaSort === "none") continue;
    const valueOf = (row) => textOf(row.cells[heading.cellIndex]);
    rows.sort((one, other) => collator.compare(valueOf(one), valueOf(other)));
    if (heading.ariaSort === "descending") rows.reverse();
    table.tBodies[0].replaceChildren(...rows);
  }
}

function keepInAddress(name, value) {
  address.searchParams.set(name, value);
  history.replaceState(null, "", address);
}

search.addEventListener("input", () => {
  keepInAddress("q", search.value);
  filter();
});

// Enter would otherwise start the import.
search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

for (const heading of headings) {
  heading.firstChild.addEventListener("click", (event) => {
    event.preventDefault();
    keepInAddress("sort", (heading.ariaSort === "ascending" ? "-" : "") + keyOf(heading));
    sort();
  });
}

filter();
sort();
