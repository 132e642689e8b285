// Ties a rationale's steps to the passage and to the questions. The form works without it.
"use strict";

(() => {
  const NO_ERROR = "no error found";
  const PAUSE_MS = 500;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const boxes = () => all("[name=location]");
  let timer;

  function showChosen() {
    const chosen = boxes().filter((box) => box.checked).map((box) => box.value);
    for (const chip of all(".chips button")) chip.setAttribute("aria-pressed", chosen.includes(chip.value));
  }

  // Only the passage's own box scrolls, so the page stays where the participant put it.
  function light(step) {
    const marks = all(".passage mark");
    for (const mark of marks) mark.classList.toggle("lit", JSON.parse(mark.dataset.steps).includes(step));
    const first = marks.find((mark) => mark.matches(".lit"));
    const box = first?.closest(".scrolls");
    if (!box) return;
    const top = first.offsetTop - box.scrollTop;
    if (top < 0 || top + first.offsetHeight > box.clientHeight) box.scrollTo({ top: first.offsetTop - 24, behavior: "smooth" });
  }

  function leakIn(text, patterns) {
    const typed = text.normalize("NFC").replace(/[^\S\n]+/g, " ");
    const plain = typed.replace(/[\u00c0-\u1eff]/g, (letter) => letter.normalize("NFD")[0]);
    try {
      const found = patterns.map((pattern) => new RegExp(pattern, "i").exec(plain)).find(Boolean);
      return found && typed.slice(found.index, found.index + found[0].length).trim();
    } catch {
      return null; // A browser without look-behind gives no warning, and the server still flags the leak.
    }
  }

  function warn() {
    for (const warning of all(".leak")) {
      const field = warning.parentElement.querySelector("textarea");
      const { leaks, leakWarning } = warning.closest("form").dataset;
      const words = leakIn(field.value, JSON.parse(leaks));
      const text = words ? leakWarning.replace("{words}", () => words) : "";
      if (warning.textContent !== text) warning.textContent = text;
    }
  }

  // Many systems draw no scroll bar, and a text that is cut between two paragraphs would look whole.
  function fit() {
    for (const task of all(".task")) task.parentElement.style.setProperty("--task-height", `${task.offsetHeight}px`);
    for (const box of all(".passage .scrolls, .explanation")) {
      box.closest(".card").querySelector(".more").hidden = box.scrollHeight - box.scrollTop - box.clientHeight < 16;
    }
  }

  function start() {
    fit();
    for (const pointer of all(".pointer")) pointer.hidden = false;
    showChosen();
    warn();
  }

  // In the capture phase, so that the draft is saved after the boxes that exclude this one are cleared.
  document.addEventListener("input", ({ target }) => {
    if (target.name === "location") {
      const excluded = (box) => (box.value === NO_ERROR) !== (target.value === NO_ERROR);
      if (target.checked) for (const box of boxes().filter(excluded)) box.checked = false;
      showChosen();
    }
    clearTimeout(timer);
    timer = setTimeout(warn, PAUSE_MS);
  }, true);

  document.addEventListener("click", (event) => {
    const locked = document.querySelector("main.sending");
    if (locked && event.target.closest(".place")) event.preventDefault();
    const chip = event.target.closest(".chips button");
    if (chip && !locked) boxes().find((box) => box.value === chip.value).click();
  });

  for (const name of ["pointerover", "focusin"]) {
    document.addEventListener(name, ({ target }) => {
      const place = target.closest?.(".explanation .place, .chips button");
      if (place) light(place.dataset.step ?? place.value);
    });
  }

  for (const name of ["resize", "scroll", "toggle"]) addEventListener(name, fit, true);
  document.addEventListener("pageshown", start);
  start();
})();
