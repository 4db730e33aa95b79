// @ts-check
// The pages work without a script. These files are served as one, in the order of their names.
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

/** @param {string} id */
const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** @param {() => void} start */
const onReady = (start) => document.addEventListener("DOMContentLoaded", start);

/**
 * A page that was opened with credentials in its URL may not fetch by a relative one.
 * @param {string} path
 * @param {RequestInit} [options]
 */
const request = (path, options) => fetch(location.origin + path, options);

/**
 * Adds what only a script can: the reader's time zone, and buttons in the templates that the report shares.
 * @param {Document} page
 */
function decorate(page) {
  for (const time of page.querySelectorAll("time")) {
    const when = new Date(time.dateTime);
    const today = when.toDateString() === new Date().toDateString();
    if (!time.closest("#list")) time.textContent = when.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    else if (today) time.textContent = when.toLocaleTimeString();
    else time.textContent = when.toLocaleDateString([], { dateStyle: "medium" });
  }
  for (const link of page.querySelectorAll("[data-copy-urls] li a")) link.after(copyButton(link.getAttribute("href") ?? ""));
  for (const value of page.querySelectorAll(".panel .headers dd")) value.append(copyButton(value.textContent ?? ""));
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

onReady(() => {
  decorate(document);
  byID("theme").addEventListener("click", switchTheme);
});
