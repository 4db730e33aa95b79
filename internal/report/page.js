"use strict";
const list = document.getElementById("runs");
const results = [...list.querySelectorAll(".result")];
const tools = document.getElementById("tools");
const unpacking = new Map();

// unpack gives a run its whole content. The HTML is the report's own, and was escaped when it was written.
function unpack(result) {
  const body = result.querySelector("[data-packed]");
  if (body && !unpacking.has(body)) {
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

function loadFrames(within) {
  for (const holder of within.querySelectorAll("[data-html]")) {
    if (holder.closest("details:not([open])")) continue;
    const frame = document.createElement("iframe");
    frame.setAttribute("sandbox", "");
    frame.title = holder.dataset.title;
    frame.srcdoc = holder.dataset.html;
    delete holder.dataset.html;
    holder.replaceChildren(frame);
  }
}

document.addEventListener("toggle", async ({ target }) => {
  if (!target.open) return;
  await unpack(target);
  loadFrames(target);
}, true);

function filter() {
  const words = tools.elements.text.value.toLowerCase().split(/\s+/);
  const state = tools.elements.state.value;
  for (const result of results) {
    result.searched ??= [result.firstElementChild.textContent, result.dataset.fault, result.dataset.find].join(" ").toLowerCase();
    result.hidden = (state && result.dataset.state !== state) || !words.every((word) => result.searched.includes(word));
  }
  for (const group of list.querySelectorAll(".group")) group.hidden = !group.querySelector(".result:not([hidden])");
  tools.elements.count.value = `${results.filter((result) => !result.hidden).length} of ${results.length} runs`;
}

function group() {
  const key = tools.elements.group.value;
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
    tools.elements.text.value = tools.elements.state.value = "";
    filter();
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

if (tools) {
  tools.hidden = false;
  tools.addEventListener("submit", (event) => event.preventDefault());
  tools.addEventListener("input", ({ target }) => (target.name === "group" ? group() : filter()));
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      tools.elements.text.value = link.dataset.filter;
      tools.elements.state.value = link.dataset.state ?? "";
      filter();
      tools.scrollIntoView();
    });
  }
  filter();
}
addEventListener("hashchange", reveal);
reveal();
