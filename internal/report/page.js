"use strict";

/** @type {(within: ParentNode, selector: string) => HTMLElement[]} */
const all = (within, selector) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

const list = /** @type {HTMLElement} */ (document.getElementById("runs"));
const results = all(list, ".result");
const tools = /** @type {HTMLFormElement} */ (document.getElementById("tools"));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (tools.elements.namedItem(name));
/** @type {Map<HTMLElement, string>} */
const searched = new Map();
/** @type {Map<HTMLElement, Promise<void>>} */
const unpacking = new Map();

// unpack gives a run its whole content. The HTML is the report's own, and was escaped when it was written.
function unpack(/** @type {HTMLElement} */ result) {
  const [body] = all(result, "[data-packed]");
  if (body?.dataset.packed && !unpacking.has(body)) {
    const base64 = body.dataset.packed.replaceAll("-", "+").replaceAll("_", "/");
    const bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacking.set(body, new Response(stream).text().then((html) => {
      body.innerHTML = html;
      delete body.dataset.packed;
    }));
  }
  return unpacking.get(body);
}

function loadFrames(/** @type {HTMLElement} */ within) {
  for (const holder of all(within, "[data-html]")) {
    if (holder.closest("details:not([open])")) continue;
    const frame = document.createElement("iframe");
    frame.setAttribute("sandbox", "");
    frame.title = holder.dataset.title ?? "";
    frame.srcdoc = holder.dataset.html ?? "";
    delete holder.dataset.html;
    holder.replaceChildren(frame);
  }
}

document.addEventListener("toggle", async ({ target }) => {
  if (!(target instanceof HTMLDetailsElement && target.open)) return;
  await unpack(target);
  loadFrames(target);
}, true);

function filter() {
  const words = field("text").value.toLowerCase().split(/\s+/);
  const state = field("state").value;
  for (const result of results) {
    const text = searched.get(result) ?? [result.firstElementChild?.textContent, result.dataset.fault, result.dataset.find].join(" ").toLowerCase();
    searched.set(result, text);
    result.hidden = (state !== "" && result.dataset.state !== state) || !words.every((word) => text.includes(word));
  }
  for (const group of all(list, ".group")) group.hidden = !group.querySelector(".result:not([hidden])");
  field("count").value = `${results.filter((result) => !result.hidden).length} of ${results.length} runs`;
}

function group() {
  const key = field("group").value;
  const groups = key ? Map.groupBy(results, (result) => result.dataset[key] || "Nothing went wrong") : new Map([["", results]]);
  list.replaceChildren(...[...groups].map(([name, members]) => {
    const section = document.createElement("div");
    section.className = "group";
    if (name) section.appendChild(document.createElement("h3")).textContent = `${name} (${members.length})`;
    section.append(...members);
    return section;
  }));
  filter();
}

// reveal unfolds what the address names: a run, or a mail, whose ID has the start of its run's trace.
async function reveal() {
  const id = location.hash.slice(1);
  const holder = results.find((result) => result.dataset.trace && id.startsWith(`mail-${result.dataset.trace.slice(0, 8)}-`));
  if (holder) await unpack(holder);
  const target = document.getElementById(id);
  if (!target) return;
  if (target.closest("[hidden]")) {
    field("text").value = field("state").value = "";
    filter();
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
  target.scrollIntoView();
}

if (tools) {
  tools.hidden = false;
  tools.addEventListener("submit", (event) => event.preventDefault());
  tools.addEventListener("input", ({ target }) => (target === field("group") ? group() : filter()));
  for (const link of all(document, "a[data-filter]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      field("text").value = link.dataset.filter ?? "";
      field("state").value = link.dataset.state ?? "";
      filter();
      tools.scrollIntoView();
    });
  }
  filter();
}
addEventListener("hashchange", reveal);
reveal();
