// Sort a table by the clicked heading. Rows without a value stay last in both directions.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const body = heading.closest("table").tBodies[0];
    const order = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (a.dataset.value === undefined) {
        return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      }
      if (!a.dataset.value || !b.dataset.value) return !a.dataset.value - !b.dataset.value;
      return sign * (a.dataset.value - b.dataset.value);
    };
    body.append(...[...body.rows].sort(order));
  });
}
