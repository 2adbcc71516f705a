// Sort a table by the clicked heading. Rows without a value stay last in both directions.
for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    heading.closest("table").classList.add("sorted");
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

// Show only the cases whose name has every typed word and whose verdict is the chosen one.
const form = document.getElementById("filter");
function filter() {
  const words = form.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const standing = form.standing.value;
  for (const part of document.querySelectorAll("[data-case]")) {
    const named = words.every((word) => part.dataset.case.toLowerCase().includes(word));
    part.hidden = !named || (standing !== "" && part.dataset.standing !== standing);
  }
  for (const holder of document.querySelectorAll("[data-holds-cases]")) {
    holder.hidden = !holder.querySelector("[data-case]:not([hidden])");
  }
  document.body.classList.toggle("filtered", words.length > 0 || standing !== "");
  const count = (selector) => document.querySelectorAll(selector).length;
  form.querySelector("output").value = `${count(".case:not([hidden])")} of ${count(".case")} cases`;
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());

// Say which of two methods is ahead, and whether the gap is real.
function compare(pair) {
  const [i, j] = [pair.first.selectedIndex, pair.second.selectedIndex].sort((a, b) => a - b);
  const name = (index) => pair.first.options[index].text;
  const gap = JSON.parse(pair.dataset.gaps)[`${i} ${j}`];
  const output = pair.querySelector("output");
  if (i === j) return output.replaceChildren("Choose two different methods.");
  if (!gap) {
    const quoted = (index) => `'${pair.dataset.track}/${name(index).replaceAll("'", "'\\''")}'`;
    return output.replaceChildren(`Too many to pair here. Run: benchgate compare ${quoted(i)} ${quoted(j)}`);
  }
  const [better, size, interval, word, note] = gap;
  const verdict = document.createElement("b");
  verdict.textContent = `Gap: ${word}.`;
  const ahead = `${name(better)} is ahead by ${size} in ${pair.dataset.metric}`;
  const text = word === "none" ? `They have the same ${pair.dataset.metric}` : ahead;
  output.replaceChildren(verdict, ` ${text}${interval && ` (95% interval ${interval})`}${note && `; ${note}`}.`);
}
const pairs = document.querySelectorAll(".compare");
for (const pair of pairs) pair.addEventListener("input", () => compare(pair));

// Going back, a browser refills the forms after the script has run, and sends no input event.
function refresh() {
  filter();
  pairs.forEach(compare);
}
for (const event of ["pageshow", "popstate"]) addEventListener(event, () => setTimeout(refresh));
refresh();

// Put the keyboard's focus back on the failure whose case was opened last.
let opened = "";
function returnToFailures() {
  const links = [...document.querySelectorAll(".reason a:not([hidden])")];
  (links.find((link) => link.hash === opened) ?? links[0] ?? form.words).focus();
}
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".case")) returnToFailures();
});

// A link to a case opens it, and moves the keyboard's focus there.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.id === "verdicts") return returnToFailures();
  if (!target?.matches(".case")) return;
  if (target.hidden) {
    form.reset();
    filter();
  }
  opened = hash;
  target.open = true;
  target.querySelector("summary").focus({ preventScroll: true });
  target.scrollIntoView();
}
for (const event of ["load", "hashchange"]) addEventListener(event, () => reveal(location.hash));

document.addEventListener("click", async ({ target }) => {
  const hash = target.closest("a")?.hash;
  if (hash && hash === location.hash) setTimeout(reveal, 0, hash); // no hashchange will follow
  if (!target.matches(".copy")) return;
  const command = target.previousElementSibling;
  getSelection().selectAllChildren(command);
  // The clipboard's own interface is missing on a page that is served over plain HTTP.
  const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
  target.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
