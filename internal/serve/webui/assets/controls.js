// @ts-check
// Copy buttons, forms that answer in place, and the preview's settings.

/** How long "Copied" shows, in milliseconds. */
const COPIED_TIME = 1500;

/** @param {string} text */
function copyButton(text) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" });
  button.dataset.copy = text;
  return button;
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.dataset.copy ?? byID(button.dataset.copyFrom ?? "").textContent ?? "";
  // navigator.clipboard is missing on plain HTTP beyond loopback, where shared inboxes are.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  const viaEvent = () => {
    document.addEventListener("copy", fill);
    const done = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return done;
  };
  const done = navigator.clipboard ? await navigator.clipboard.writeText(text).then(() => true, viaEvent) : viaEvent();
  byID("copied").textContent = done ? "Copied" : "The browser did not allow copying";
  await pause(COPIED_TIME);
  byID("copied").textContent = "";
}

/**
 * Sends a form without leaving the page. What the server says of it goes into result.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @param {HTMLElement} result
 */
async function send(form, button, result) {
  if (form.ariaBusy) return;
  const fields = /** @type {string[][]} */ ([...new FormData(form, button)]);
  form.ariaBusy = "true";
  for (const box of all("form :popover-open")) box.hidePopover();
  result.className = "result";
  result.textContent = "Working…";
  try {
    const options = { method: "POST", body: new URLSearchParams(fields), redirect: /** @type {const} */ ("manual") };
    const response = await request(form.getAttribute("action") ?? "", options);
    if (response.type === "opaqueredirect") {
      result.textContent = "";
      form.reset();
      await redraw();
    } else if (response.ok) {
      result.innerHTML = await response.text(); // one of the server's templates
    } else {
      throw new Error(await response.text());
    }
  } catch (error) {
    result.className = "result fail";
    result.textContent = /** @type {Error} */ (error).message;
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {SubmitEvent} event */
function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!form.dataset.result) return;
  event.preventDefault();
  send(form, event.submitter, byID(form.dataset.result));
}

/** @param {HTMLInputElement} choice */
function choosePreview(choice) {
  choice.checked = true;
  sessionStorage[choice.name] = choice.value;
  if (choice.name !== "scheme") return;
  const frame = all(".stage iframe")[0];
  const source = new URL(frame.getAttribute("src") ?? "", location.origin);
  source.searchParams.set("scheme", choice.value);
  // A new src in the old frame would add a step to Back.
  frame.replaceWith(Object.assign(frame.cloneNode(), { src: source.href }));
}

/** The preview's width and colours last from one message to the next. */
function keepPreview() {
  for (const choice of /** @type {HTMLInputElement[]} */ (all(".preview input:not(:checked)"))) {
    if (sessionStorage[choice.name] === choice.value) choosePreview(choice);
  }
  document.addEventListener("change", (event) => {
    const choice = /** @type {HTMLInputElement} */ (event.target);
    if (choice.matches(".preview input")) choosePreview(choice);
  });
}

onReady(() => {
  keepPreview();
  document.addEventListener("submit", onSubmit);
  document.addEventListener("click", (event) => {
    const button = /** @type {HTMLElement} */ (event.target).closest(".copy");
    if (button instanceof HTMLElement) copy(button);
  });
});
