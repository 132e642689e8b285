// Saves the builder's form at each pause in typing, and then brings its messages and its preview up to date.
"use strict";

{
  const PAUSE = 600;
  const form = document.getElementById("builder");
  const [saved, notes, preview] = ["saved", "notes", "preview"].map((id) => document.getElementById(id));
  const field = (name) => form.querySelector(`input[type=hidden][name=${name}]`);
  const address = form.getAttribute("action");
  const headers = { "X-Requested-With": "fetch" };
  let isHeld = "held" in form.dataset; // After a conflict, only pressing Save overwrites the other window's work.
  let isUnsaved = isHeld;
  let [timer, saving, edits, isLeaving] = [0, null, 0, false];

  function say(status, lines = []) {
    saved.textContent = status;
    notes.textContent = lines.join("\n");
    notes.hidden = !lines.length;
  }

  async function save() {
    const sent = edits;
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(address, { method: "POST", headers, body }).catch(() => null);
    if (response?.status === 401 && (await checkLogIn())) return save();
    const reply = await response?.json().catch(() => null);
    if (!response?.ok || !reply) {
      isHeld = response?.status === 409;
      return say("Not saved.", reply?.notes ?? (response?.status === 401 ? [] : ["This could not be saved. What you typed is still here. Press Save to try again."]));
    }
    field("revision").value = reply.revision;
    field("known_as").value = reply.known_as;
    isUnsaved = sent !== edits;
    say(isUnsaved ? "Saving…" : "Saved.", reply.notes);
    if (!isUnsaved) refresh(sent);
  }

  async function refresh(sent) {
    const response = await fetch(address, { headers }).catch(() => null);
    const fresh = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh || sent !== edits || !fresh.getElementById("state")) return;
    for (const part of document.querySelectorAll("[data-fresh]")) {
      part.replaceChildren(...(fresh.getElementById(part.id)?.childNodes ?? []));
    }
    document.querySelector(".c-title").textContent = fresh.querySelector(".c-title").textContent;
    const page = fresh.getElementById("state").dataset.frame;
    preview.toggleAttribute("data-stale", !page);
    if (!page) return;
    preview.hidden = false;
    preview.contentWindow.location.replace(page); // Setting src would add to the browser's history.
  }

  function saveInTurn() {
    if (isHeld || isLeaving) return;
    const turn = Promise.resolve(saving).then(save).finally(() => saving === turn && (saving = null));
    saving = turn;
  }

  function edited() {
    [isUnsaved, edits] = [true, edits + 1];
    if (!isHeld) saved.textContent = "Saving…";
    clearTimeout(timer);
    timer = setTimeout(saveInTurn, PAUSE);
  }

  form.addEventListener("input", ({ target }) => "unsaved" in target.dataset || edited());

  form.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-earlier]")) return;
    target.parentElement.previousElementSibling?.before(target.parentElement);
    target.focus();
    edited();
  });

  // A save that is under way changes the revision, so a button waits for it.
  form.addEventListener("submit", async (event) => {
    clearTimeout(timer);
    if (!saving) {
      isLeaving = true;
      return sessionStorage.setItem("builder", JSON.stringify([address, scroller().scrollTop]));
    }
    event.preventDefault();
    const { name, value } = event.submitter ?? {};
    await saving;
    const button = [...form.querySelectorAll("button")].find((one) => one.name === name && one.value === value);
    HTMLFormElement.prototype.requestSubmit.call(form, button);
  });

  // A button that adds a row brings the same tab back, at the same height.
  const scroller = () => document.scrollingElement;
  const [before, height] = JSON.parse(sessionStorage.getItem("builder") ?? "[]");
  sessionStorage.removeItem("builder");
  if (before === address && !document.querySelector("#undo form, .messagelist")) {
    addEventListener("load", () => (scroller().scrollTop = height));
  }

  addEventListener("pageshow", () => (isLeaving = false));
  addEventListener("beforeunload", (event) => isUnsaved && !isLeaving && event.preventDefault());
}
