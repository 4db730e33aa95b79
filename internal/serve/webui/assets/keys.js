// @ts-check
// The keyboard.

/** How long the mail's frame keeps the focus once it is lent, in milliseconds. */
const LOAN_TIME = 1000;
/** The keys that scroll the mail, or begin to copy from it. */
const FRAME_KEYS = /^(Control|Meta|Arrow.*|Page.*|Home|End| )$/;

/**
 * The row that is some steps from the focused one, or else from the open one.
 * @param {number} by
 */
function rowAt(by) {
  const rows = all(".row");
  const focused = rows.findIndex((row) => row === document.activeElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  return rows.at(Math.max(0, Math.min(from + by, rows.length - 1)));
}

/** @param {number} by */
function moveInTabs(by) {
  const tabs = all(".tabs a");
  tabs.at((tabs.findIndex((tab) => tab.ariaCurrent) + by) % tabs.length)?.click();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  // AltGr, with which some layouts type brackets, reports both Ctrl and Alt.
  if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
  if (target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const inList = target.matches(".row");
  const control = all("[data-key]").find((control) => control.dataset.key === event.key);
  if (event.key === "j" || (inList && event.key === "ArrowDown")) rowAt(1)?.focus();
  else if (event.key === "k" || (inList && event.key === "ArrowUp")) rowAt(-1)?.focus();
  else if (event.key === "n") rowAt(1)?.click();
  else if (event.key === "p") rowAt(-1)?.click();
  else if (event.key === "]") moveInTabs(1);
  else if (event.key === "[") moveInTabs(-1);
  else if (event.key === "/") byID("search").focus();
  else if (control) control.click();
  else return;
  event.preventDefault();
}

/**
 * The mail's frame runs no script and shares no origin, so keys pressed in it never get here.
 * After a click in it the page takes the focus back, and lends it for the keys that the mail needs.
 * Whoever goes in by Tab stays, to reach the mail's links.
 */
function keepKeysAlive() {
  let invited = false;
  const inFrame = () => document.activeElement?.matches(".stage iframe");
  const takeBack = () => inFrame() && all(".stage")[0].focus({ preventScroll: true });
  addEventListener("blur", () => invited || setTimeout(takeBack));
  document.addEventListener("focusin", () => (invited = false));
  document.addEventListener("keydown", (event) => {
    const lend = FRAME_KEYS.test(event.key) && /** @type {HTMLElement} */ (event.target).matches(".stage");
    invited = lend || event.key === "Tab";
    if (!lend) return;
    all(".stage iframe")[0].focus({ preventScroll: true });
    setTimeout(takeBack, LOAN_TIME);
  });
}

/** Makes the rows one stop for Tab, and the tags another. Arrows move inside each. */
function limitTabStops() {
  for (const group of [all(".row"), all("#tags a")]) {
    const stop = group.find((link) => link === document.activeElement) ?? group.find((link) => link.ariaCurrent) ?? group[0];
    for (const link of group) link.tabIndex = link === stop ? 0 : -1;
  }
}

/** @param {KeyboardEvent} event */
function moveInTags(event) {
  const tag = /** @type {HTMLElement} */ (event.target);
  const next = { ArrowLeft: tag.previousElementSibling, ArrowRight: tag.nextElementSibling }[event.key];
  if (tag.matches("#tags a") && next instanceof HTMLElement) next.focus();
}

onReady(() => {
  limitTabStops();
  keepKeysAlive();
  document.addEventListener("keydown", onKey);
  document.addEventListener("keydown", moveInTags);
  byID("list").addEventListener("focusin", limitTabStops);
});
