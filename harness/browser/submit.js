/**
 * @param {string} selector
 * @param {{index: number, button: number, edits: {control: number, values: string[] | null, checked: boolean, typed: boolean}[]}} filled
 * @returns {Promise<string>} why the form was not sent, or ""
 */
async (selector, filled) => {
  const controls = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(selector));
  for (const edit of filled.edits) {
    const control = controls[edit.control], values = edit.values ?? [];
    if (control.type === "checkbox" || control.type === "radio") {
      if (control.checked !== edit.checked) control.click();
      continue;
    }
    if (control instanceof HTMLSelectElement) {
      for (const option of control.options) option.selected = values.includes(option.value);
    } else if (!edit.typed || control.value !== values[0]) {
      // Frameworks replace the element's own setter, and then miss the change.
      Object.getOwnPropertyDescriptor(Object.getPrototypeOf(control), "value")?.set?.call(control, values[0] ?? "");
    }
    for (const name of ["input", "change"]) control.dispatchEvent(new Event(name, {bubbles: true}));
  }
  const form = document.querySelectorAll("form")[filled.index], button = controls[filled.button];
  // After this turn, so that a framework has drawn the edits.
  await new Promise(resolve => setTimeout(resolve));
  if (button?.matches(":disabled")) return `the button "${button.innerText || button.value}" is disabled`;
  // The button's own script may still mend a field, so only the browser's objection counts.
  let objection = "", begun = false;
  const object = (/** @type {Event} */ event) => {
    const target = /** @type {HTMLInputElement} */ (event.target);
    if (target.form === form) objection ||= `field "${target.name || target.id}": ${target.validationMessage}`;
  };
  const begin = () => { begun = true; };
  document.addEventListener("invalid", object, true);
  document.addEventListener("submit", begin, true);
  if (button) button.click();
  else HTMLFormElement.prototype.requestSubmit.call(form);
  document.removeEventListener("invalid", object, true);
  document.removeEventListener("submit", begin, true);
  return begun ? "" : objection;
}
