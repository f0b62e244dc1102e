const inWords = new Intl.Collator("en", { numeric: true });

function compare(one, other) {
  // A cell such as "0.750 (0.6 to 0.9)" sorts by the number that it starts with.
  const [a, b] = [one, other].map((text) => Number(text.split(" ")[0].replaceAll(",", "")));
  return Number.isNaN(a - b) ? inWords.compare(one, other) : a - b;
}

for (const table of document.querySelectorAll(".scroll:not(.fixed) table")) {
  const body = table.tBodies[0];
  // Ties keep the order that the table came in.
  const rows = [...body.rows];
  const headings = [...table.querySelectorAll("th")];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const keyed = rows.map((row) => [row.cells[column].textContent, row]);
      // Blanks come last either way.
      keyed.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b));
      body.append(...keyed.map(([, row]) => row));
    });
  });
}

for (const figure of document.querySelectorAll("figure")) {
  const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  figure.querySelector(".save").href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
}
