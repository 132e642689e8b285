// Enlarges images, counts plays, and holds back an answer until its clips have been heard. It follows study.js.
"use strict";
{
  const SLACK_SECONDS = 0.3;
  const clips = () => [...document.querySelectorAll("[data-stimulus] audio")];
  const mustListen = () => Boolean(find("[data-play-to-end]"));
  // It is kept with the visit, so that a reload loses no play.
  const recordOf = (audio) => (((visit ?? {}).clips ??= [])[clips().indexOf(audio)] ??= { plays: 0, heard: false });
  const started = new WeakSet();

  const tell = (audio, phrase, trouble = false) => {
    const note = audio.nextElementSibling;
    note.textContent = audio.parentElement.dataset[phrase];
    note.classList.toggle("error", trouble);
  };

  const secondsHeard = ({ played }) =>
    Array.from({ length: played.length }, (_, n) => played.end(n) - played.start(n)).reduce((a, b) => a + b, 0);

  const showBroken = (element) => {
    if (element.localName === "audio") return tell(element, "broken", true);
    const link = element.closest("a.image");
    if (!link || link.nextElementSibling?.matches(".broken")) return;
    link.after(Object.assign(document.createElement("span"), { className: "broken", textContent: link.dataset.broken }));
  };

  const enhance = () => {
    if (mustListen()) for (const audio of clips()) tell(audio, recordOf(audio).heard ? "heard" : "listen");
    for (const audio of document.querySelectorAll(".clip audio")) audio.load(); // A parsed page's has not begun.
    for (const image of document.querySelectorAll("a.image img")) {
      if (image.complete && !image.naturalWidth) image.src += ""; // So that its error comes again.
    }
  };

  // These events do not bubble.
  const onClip = (name, handle) =>
    document.addEventListener(name, ({ target }) => clips().includes(target) && handle(target, recordOf(target)), true);

  document.addEventListener("error", ({ target }) => target.matches?.("img, audio") && showBroken(target), true);

  document.addEventListener("play", ({ target }) => {
    for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
  }, true);

  // Going on after a pause is the same play.
  onClip("play", (audio, record) => {
    if (!started.has(audio) || audio.currentTime < 0.05) record.plays++;
    started.add(audio);
    remember();
  });

  onClip("ended", (audio, record) => {
    record.heard ||= secondsHeard(audio) >= audio.duration - Math.min(SLACK_SECONDS, audio.duration / 20);
    started.delete(audio);
    if (mustListen()) tell(audio, record.heard ? "heard" : "listen", !record.heard);
    remember();
  });

  onClip("ratechange", (audio) => {
    if (mustListen() && audio.playbackRate !== 1) audio.playbackRate = 1;
  });

  addEventListener("submit", (event) => {
    const unheard = mustListen() ? clips().filter((audio) => !recordOf(audio).heard) : [];
    if (!unheard.length) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    for (const audio of unheard) tell(audio, audio.error ? "broken" : "listen", true);
    unheard[0].focus();
    unheard[0].scrollIntoView({ block: "center" });
  }, true);

  document.addEventListener("formdata", ({ formData }) => {
    const records = clips().map(recordOf);
    for (const { plays } of records) formData.append("_plays", plays);
    if (records.length) formData.set("_clips_heard", records.filter(({ heard }) => heard).length);
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a.image");
    if (!link) return;
    event.preventDefault();
    const make = (name, settings) => Object.assign(document.createElement(name), settings);
    const dialog = make("dialog", { className: "enlarged", ariaLabel: link.title });
    const frame = make("div", { tabIndex: 0 });
    frame.append(link.firstElementChild.cloneNode());
    dialog.append(make("button", { type: "button", textContent: link.dataset.close }), frame);
    dialog.addEventListener("click", ({ target }) => target !== frame && dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  });

  onEachPage(enhance);
}
