// Joins each slider to its box, which holds the answer. It follows study.js.
"use strict";

onEachPage(() => {
  for (const how of document.querySelectorAll(".how:has(+ .number)")) how.hidden = false;
  for (const range of document.querySelectorAll(".slider [type=range]")) {
    const box = range.closest(".number").querySelector("[name]");

    const show = () => {
      const number = box.value.trim() ? Number(box.value.replace(",", ".")) : NaN;
      const isSet = number >= range.min && number <= range.max;
      range.value = isSet ? number : (Number(range.min) + Number(range.max)) / 2;
      range.classList.toggle("unset", !isSet);
      range.ariaValueText = isSet ? null : range.dataset.unset;
    };

    const take = () => {
      if (!sending) box.value = range.value;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    };

    box.addEventListener("input", show);
    range.addEventListener("input", take);
    // A press where the hidden thumb already lies changes nothing, and so raises no input.
    range.addEventListener("click", take);
    range.hidden = false;
    show();
  }
});
