// Counts down a page's least time. The server keeps that time too, so this only spares people a refusal.
"use strict";

(() => {
  let timer;

  function start() {
    clearInterval(timer);
    const note = find(".countdown");
    if (!note) return;
    const end = performance.now() + note.dataset.seconds * 1000;
    const tick = () => {
      const seconds = Math.ceil((end - performance.now()) / 1000);
      const { wait, over } = note.dataset;
      note.firstChild.textContent = seconds > 0 ? wait.replace("{seconds}", seconds) : over;
      find("[data-after-wait]").setAttribute("aria-disabled", seconds > 0);
      if (seconds > 0) return;
      clearInterval(timer);
      note.lastChild.textContent = over;
    };
    timer = setInterval(tick, 250);
    tick();
  }

  document.addEventListener("submit", (event) => {
    if (event.submitter?.getAttribute("aria-disabled") !== "true") return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });
  document.addEventListener("replied", start);
  onEachPage(start);
})();
