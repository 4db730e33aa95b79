/**
 * @param {string} selector
 * @param {{index: number, button: number, edits: {control: number, values: string[] | null, checked: boolean}[]}} filled
 * @returns {string} why the form was not sent, or ""
 */
(selector, filled) => {
  const controls = document.querySelectorAll(selector);
  for (const edit of filled.edits) {
    const control = controls[edit.control], values = edit.values ?? [];
    if (control.type === "checkbox" || control.type === "radio") {
      if (control.checked !== edit.checked) control.click();
      continue;
    }
    if (control instanceof HTMLSelectElement) {
      for (const option of control.options) option.selected = values.includes(option.value);
    } else {
      // Frameworks replace the element's own setter, and then miss the change.
      Object.getOwnPropertyDescriptor(Object.getPrototypeOf(control), "value").set.call(control, values[0] ?? "");
    }
    for (const name of ["input", "change"]) control.dispatchEvent(new Event(name, {bubbles: true}));
  }
  const form = document.querySelectorAll("form")[filled.index], button = controls[filled.button];
  const invalid = form.noValidate || button?.formNoValidate ? null : form.querySelector(":is(input, select, textarea):invalid");
  if (invalid) return `${invalid.name || invalid.id}: ${invalid.validationMessage}`;
  // After this turn, so that a framework has drawn the edits.
  setTimeout(() => button ? button.click() : HTMLFormElement.prototype.requestSubmit.call(form));
  return "";
}
