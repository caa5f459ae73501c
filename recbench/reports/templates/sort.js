function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((left, right) => {
    const [a, b] = [left, right].map(row => row.cells[heading.cellIndex]);
    if (a.dataset.value === undefined) return sign * a.textContent.localeCompare(b.textContent);
    // Rows without a figure stay at the bottom.
    return !a.dataset.value - !b.dataset.value || sign * (a.dataset.value - b.dataset.value);
  }));
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", event => event.key === "Enter" && sortBy(heading));
}
