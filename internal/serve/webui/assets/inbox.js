// @ts-check
// The pages work without this script. It keeps them live, and adds the keys and the theme.
"use strict";

/** The least time between two redraws, in milliseconds, so that a flood of mail costs little. */
const REDRAW_PAUSE = 400;
const RETRY_PAUSE = 2000;

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

/** @param {string} id */
const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/**
 * A page that was opened with credentials in its URL may not fetch by a relative one.
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
const get = (path, signal) => fetch(location.origin + path, { signal });

/** @param {string} path */
async function fetchPage(path) {
  const response = await get(path);
  if (response.status >= 500) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    const when = new Date(time.dateTime);
    const today = when.toDateString() === new Date().toDateString();
    if (!time.closest("#list")) time.textContent = when.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    else if (today) time.textContent = when.toLocaleTimeString();
    else time.textContent = when.toLocaleDateString([], { dateStyle: "medium" });
  }
}

/** Redraws the list, and the empty state or a trace if they have changed. A message never does. */
async function redraw() {
  const shown = byID("detail").dataset.version;
  const page = await fetchPage(shown ? location.pathname + location.search : byID("list").dataset.source ?? "");
  const list = page.getElementById("list");
  if (!list) throw new Error("the answer has no list");

  const focused = /** @type {HTMLElement} */ (document.activeElement).dataset.id;
  const scrolled = byID("rows").scrollTop;
  byID("list").replaceWith(list);
  byID("rows").scrollTop = scrolled;
  all(".row").find((row) => row.dataset.id === focused)?.focus({ preventScroll: true });

  const detail = page.getElementById("detail");
  if (detail && detail.dataset.version !== shown) {
    const top = byID("detail").scrollTop;
    byID("detail").replaceWith(detail);
    detail.scrollTop = top;
    document.body.className = page.body.className;
  }
  showLocalTimes();
}

/** A hidden tab holds no connection, since a browser allows few to one host. */
async function followChanges() {
  let waiting = new AbortController();
  document.addEventListener("visibilitychange", () => waiting.abort());
  for (;;) {
    while (document.hidden) await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
    waiting = new AbortController();
    try {
      // After a failure, no version is named, so that the answer comes at once.
      const since = byID("offline").hidden ? byID("list").dataset.version : "";
      const response = await get("/ui/changed?since=" + encodeURIComponent(since ?? ""), waiting.signal);
      if (!response.ok) throw new Error(response.statusText);
      // A trace can also change by going quiet.
      if (response.status === 200 || document.querySelector(".trace")) await redraw();
      byID("offline").hidden = true;
      await pause(REDRAW_PAUSE);
    } catch {
      if (waiting.signal.aborted) continue;
      await pause(RETRY_PAUSE);
      byID("offline").hidden = false;
    }
  }
}

/** @param {number} by */
function moveInList(by) {
  const rows = all(".row");
  const focused = rows.findIndex((row) => row === document.activeElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  rows[Math.max(0, Math.min(from + by, rows.length - 1))]?.focus();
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
  if (target.id === "search") {
    if (event.key === "Escape") target.blur();
    return;
  }
  const inList = target.matches(".row");
  if (event.key === "j" || (inList && event.key === "ArrowDown")) moveInList(1);
  else if (event.key === "k" || (inList && event.key === "ArrowUp")) moveInList(-1);
  else if (event.key === "]") moveInTabs(1);
  else if (event.key === "[") moveInTabs(-1);
  else if (event.key === "/") byID("search").focus();
  else return all("[data-key]").find((control) => control.dataset.key === event.key)?.click();
  event.preventDefault();
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes();
  if (document.querySelector(".row[aria-current]")) {
    byID("rows").scrollTop = Number(sessionStorage.scrolled ?? 0);
    document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
  document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest" });
  addEventListener("pagehide", () => (sessionStorage.scrolled = byID("rows").scrollTop));
  byID("theme").addEventListener("click", switchTheme);
  document.addEventListener("keydown", onKey);
  document.addEventListener("submit", (event) => {
    const question = /** @type {HTMLElement} */ (event.target).dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
  followChanges();
});
