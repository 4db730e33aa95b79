// @ts-check
// Keeps an open page in step with the store.

/** The least time between two redraws, in milliseconds, so that a flood of mail costs little. */
const REDRAW_PAUSE = 400;
const RETRY_PAUSE = 2000;
/** The attributes that the reader or this script sets, which a redraw leaves. */
const OWN_ATTRIBUTES = ["open", "aria-busy", "src"];

/** @param {string} path */
async function fetchPage(path) {
  const response = await request(path);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("list")) throw new Error("the answer has no list");
  decorate(page);
  return page;
}

/**
 * What tells a node from its siblings. A fold is known by its heading, whatever it counts.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  const name = node.getAttribute("id") ?? node.dataset.id;
  const heading = node.matches("details, section, li") ? node.querySelector("summary, h3, h4") : null;
  const label = (heading?.querySelector(".name") ?? heading)?.textContent?.replace(/\d+|s\b/g, "");
  return `${node.nodeName} ${name ?? label ?? node.classList[0]}`;
}

/**
 * Makes a node like a fresh one, and keeps all that it can of it: so folds, focus, typing, scrolling and frames stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.matches(".result[role=status]")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === shown.getAttribute(name)) continue;
    if (value !== null) shown.setAttribute(name, value);
    else if (name !== "style") shown.removeAttribute(name); // a frame that was resized has one
  }
  const unused = Map.groupBy(shown.childNodes, keyOf);
  const children = [...fresh.childNodes].map((child) => {
    const old = unused.get(keyOf(child))?.shift();
    if (old) patch(old, child);
    return old ?? child;
  });
  for (const gone of [...unused.values()].flat()) gone.remove();
  // An element that is moved loses its focus and reloads its frames, so text makes way for it.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && next && !(next instanceof Element)) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

async function redrawNow() {
  const here = location.pathname + location.search;
  const open = byID("detail").dataset.version;
  let page = await fetchPage(open ? byID("list").dataset.source ?? "" : here);
  if (open && page.getElementById("list")?.dataset.selectedVersion !== open) page = await fetchPage(here);

  const detail = page.getElementById("detail");
  patch(byID("list"), /** @type {HTMLElement} */ (page.getElementById("list")));
  if (detail) {
    patch(byID("detail"), detail);
    document.body.className = page.body.className;
    document.title = page.title;
  }
  limitTabStops();
}

let lastRedraw = Promise.resolve();

/** Redraws take turns, so that an older answer never replaces a newer one. */
const redraw = () => (lastRedraw = lastRedraw.then(redrawNow, redrawNow));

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
      const response = await request("/ui/changed?since=" + encodeURIComponent(since ?? ""), { signal: waiting.signal });
      if (!response.ok) throw new Error(response.statusText);
      // Even if the store has not changed, a trace may have gone quiet or a fault been set.
      await redraw();
      byID("offline").hidden = true;
      await pause(REDRAW_PAUSE);
    } catch {
      if (waiting.signal.aborted) continue;
      await pause(RETRY_PAUSE);
      byID("offline").hidden = false;
    }
  }
}

onReady(followChanges);
