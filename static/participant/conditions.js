// Hides each question whose condition does not hold. The server decides again, and ignores what a hidden one sends.
"use strict";

(() => {
  function meets(input, wanted) {
    if (input.type === "radio" || input.type === "checkbox") return input.checked && wanted.includes(input.value);
    const given = parseFloat(input.value.replace(",", "."));
    return wanted.map((range) => range.split(" to ").map(Number)).some((ends) => ends[0] <= given && given <= ends.at(-1));
  }

  function holds([name, wanted]) {
    const inputs = [...document.getElementsByName(name)];
    return inputs.some((input) => !input.closest("[data-when][hidden]") && meets(input, wanted));
  }

  // In the order of the page, so that a hidden question also hides those that depend on it.
  function update(keepsErrors) {
    for (const field of document.querySelectorAll("[data-when]")) {
      field.hidden = !(JSON.parse(field.dataset.when).every(holds) || (keepsErrors && field.querySelector(".error")));
    }
    for (const group of document.querySelectorAll("fieldset.question:has([data-when])")) {
      group.hidden = !group.querySelector(".part:not([hidden])");
    }
    for (const note of document.querySelectorAll(".condition")) note.hidden = true;
  }

  document.addEventListener("input", () => update(false));
  onEachPage(() => update(true));
})();
