// @ts-check
// Keeps the reader's place in each list that this tab has shown.

/**
 * Rows are named by ID, since new mail moves them. Each list of IDs goes on
 * with the rows that follow, in case the first is deleted or no longer matches.
 * @typedef {{top?: string[], offset?: number, scrolled?: boolean, current?: string[]}} Place
 */

const placeKey = () => "place " + byID("list").dataset.place;

/** @returns {Place} */
const savedPlace = () => JSON.parse(sessionStorage[placeKey()] ?? "{}");

/** @param {HTMLElement} row */
const offsetOf = (row) => row.getBoundingClientRect().top - byID("rows").getBoundingClientRect().top;

/** On a phone, the list is hidden while something is open. */
const isListShown = () => byID("rows").offsetHeight > 0;

function savePlace() {
  const place = savedPlace();
  const rows = all(".row");
  const ids = rows.map((row) => row.dataset.id ?? "");
  const top = rows.findIndex((row) => offsetOf(row) + row.offsetHeight > 0);
  if (isListShown() && top >= 0) {
    Object.assign(place, { top: ids.slice(top), offset: offsetOf(rows[top]), scrolled: byID("rows").scrollTop > 0 });
  }
  const focused = rows.findIndex((row) => row === document.activeElement);
  const current = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  if (current >= 0) place.current = [...ids.slice(current), ...ids.slice(0, current).reverse()];
  else if (document.body.matches(".home")) delete place.current;
  sessionStorage[placeKey()] = JSON.stringify(place);
}

function restorePlace() {
  const place = savedPlace();
  const rows = new Map(all(".row").map((row) => [row.dataset.id, row]));
  const first = (/** @type {string[]} */ ids = []) => ids.map((id) => rows.get(id)).find(Boolean);
  const top = first(place.top);
  // Whoever was at the very top stays there, to see what is new.
  if (top && place.scrolled) byID("rows").scrollTop += offsetOf(top) - (place.offset ?? 0);

  if (document.body.matches(".home")) return first(place.current)?.focus({ preventScroll: true });
  all(".row[aria-current]")[0]?.scrollIntoView({ block: "nearest" });
  byID("detail").focus({ preventScroll: true });
}

onReady(() => {
  restorePlace();
  addEventListener("pagehide", savePlace);
});
