// Adds timing, drafts and retries to forms that also work without it.
"use strict";

const LONGEST_WAIT_MS = 10000;
const TIMEOUT_MS = 30000;
const ASSET_WAIT_MS = 3000;
const DRAFT = "draft:";
const DRAFT_AGE_MS = 7 * 24 * 3600 * 1000;

const find = (selector) => document.querySelector(selector);
const isTicked = (input) => input.type === "radio" || input.type === "checkbox";

let inputs = []; // In the order that the server wrote them, which a kind's own script may change.
let visit = null; // What is known about the step on show.
let sending = false;
let wake = () => {};

// Storage throws where it is blocked or full, and the page then works from memory.
function stored(action, outlivesTab = false) {
  try {
    return action(outlivesTab ? localStorage : sessionStorage);
  } catch {
    return null;
  }
}

// For the script of a kind of question or a display. It is loaded with the first page that needs it, and then stays.
function onEachPage(enhance) {
  document.addEventListener("pageshown", enhance);
  enhance();
}

function begin() {
  inputs = [...document.querySelectorAll(".question :is(input, textarea)[name]")];
  const { url, seen } = find("main").dataset;
  const step = find("[name=_step]")?.value;
  if (visit && visit.url === url && visit.step === step) return;
  const saved = stored((storage) => JSON.parse(storage.getItem(url)));
  const resumed = saved && saved.step === step;
  // A page first seen elsewhere has a start that this clock does not know.
  const fresh = { url, step, ms: seen === undefined ? 0 : null, leaves: 0, pasted: 0 };
  visit = step === undefined ? null : { ...(resumed ? saved : fresh), since: performance.now() };
  if (!resumed) stored((storage) => storage.removeItem(url));
  withDraft((storage, key) => {
    dropOldDrafts(storage, key, step);
    restore(JSON.parse(storage.getItem(key)));
  });
}

// An attempt has one draft. On shared computers the page gives it no name, and it goes with the tab.
function withDraft(action) {
  const { url, draft } = find("main").dataset;
  stored((storage) => action(storage, DRAFT + (draft ?? url)), draft !== undefined);
}

function dropOldDrafts(storage, current, step) {
  for (const key of Object.keys(storage).filter((name) => name.startsWith(DRAFT))) {
    const draft = JSON.parse(storage.getItem(key));
    const passed = key === current && !(Number(step) <= draft.step);
    if (passed || Date.now() - draft.at > DRAFT_AGE_MS) storage.removeItem(key);
  }
}

function saveDraft() {
  if (!visit) return;
  const values = inputs.map((input) => (isTicked(input) ? input.checked : input.value));
  const draft = { step: Number(visit.step), at: Date.now(), pasted: visit.pasted, values };
  withDraft((storage, key) => {
    // A tab that was left on an earlier page must not replace the draft of a later one.
    if (!(JSON.parse(storage.getItem(key))?.step > draft.step)) storage.setItem(key, JSON.stringify(draft));
  });
}

function restore(draft) {
  if (!visit || draft?.step !== Number(visit.step)) return;
  if (draft.values.length !== inputs.length) return; // The page has since been given more rows.
  inputs.forEach((input, index) => (input[isTicked(input) ? "checked" : "value"] = draft.values[index]));
  visit.pasted = Math.max(visit.pasted, draft.pasted);
}

// Waiting for a model is no part of a page's time.
function restartClock() {
  if (visit) Object.assign(visit, { ms: 0, since: performance.now() });
}

function elapsed() {
  return visit.ms === null ? null : Math.round(visit.ms + performance.now() - visit.since);
}

function remember() {
  if (!visit) return;
  stored((storage) => storage.setItem(visit.url, JSON.stringify({ ...visit, ms: elapsed() })));
}

function bodyOf(form, button) {
  const body = new URLSearchParams(new FormData(form));
  if (button?.name) body.set(button.name, button.value);
  if (visit) {
    body.set("_client_ms", elapsed() ?? "");
    body.set("_tab_leaves", visit.leaves);
    body.set("_pasted_chars", visit.pasted);
  }
  return body;
}

// What is being sent cannot be edited: a try that seemed to fail may have arrived, and the first answer wins.
function lock(locked) {
  sending = locked;
  find("main").classList.toggle("sending", locked);
  for (const input of inputs) if (!isTicked(input)) input.readOnly = locked;
}

function say(text, trouble) {
  const status = find(".status");
  if (status.textContent === text) return;
  status.textContent = text;
  status.classList.toggle("trouble", trouble);
  if (trouble) status.scrollIntoView({ block: "nearest" });
}

// A reply that is not one of our pages came from a proxy or a network's login page, and counts as no reply.
async function post(action, body, tries) {
  try {
    const signal = AbortSignal.timeout?.(TIMEOUT_MS * tries);
    const reply = await fetch(action, { method: "POST", body, signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    return { status: reply.status, page: page.querySelector("main[data-page]") && page };
  } catch {
    return {};
  }
}

function pause(tries) {
  const ms = Math.min(LONGEST_WAIT_MS, 500 * 2 ** tries) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => setTimeout((wake = resolve), ms));
}

async function send(action, body) {
  const words = document.body.dataset;
  const slow = setTimeout(say, 600, words.saving, false);
  for (let tries = 1; ; tries++) {
    const { status, page } = await post(action, body, tries);
    clearTimeout(slow);
    if (status === 413) return say(words.tooLarge, true);
    if (page && status < 500) return fetchAssets(page).then(() => show(page));
    say(status >= 500 ? words.retrying : words.offline, true);
    body.set("_retry", "1");
    await pause(tries);
  }
}

// A screen can have a style sheet and a script of its own, and `show` replaces only the body.
function fetchAssets(page) {
  const wanted = [...page.head.querySelectorAll("link[rel=stylesheet], script[src]")];
  const missing = wanted.filter((tag) => ![...document.head.children].some((present) => present.isEqualNode(tag)));
  return Promise.all(missing.map(fetchAsset));
}

function fetchAsset(tag) {
  const copy = document.createElement(tag.localName); // A parsed script would never run.
  for (const { name, value } of tag.attributes) copy.setAttribute(name, value);
  return new Promise((resolve) => {
    copy.onload = copy.onerror = resolve;
    setTimeout(resolve, ASSET_WAIT_MS);
    document.head.append(copy);
  });
}

// Once someone has changed an answer, the complaint about the old one is out of date.
function clearError(input) {
  const field = input.closest(".part, .question");
  const error = field?.querySelector("[aria-invalid]") && field.querySelector(".error");
  if (!error) return;
  error.classList.add("mended");
  for (const marked of field.querySelectorAll("[aria-invalid]")) marked.removeAttribute("aria-invalid");
  for (const described of field.querySelectorAll("[aria-describedby]")) {
    described.setAttribute("aria-describedby", described.getAttribute("aria-describedby").replace(error.id, "").trim());
  }
}

function show(page) {
  // A page that is swapped in comes under this one's content policy, which lets no form leave the site.
  if (page.querySelector("[data-leaves]")) return location.replace(page.querySelector("main").dataset.url);
  const { lang, dir } = page.documentElement;
  Object.assign(document.documentElement, { lang, dir });
  document.title = page.title;
  for (const fallback of page.querySelectorAll("noscript")) fallback.remove(); // A parser shows what is in them.
  document.body.replaceWith(page.body);
  const { url } = find("main").dataset;
  if (url) history.replaceState(null, "", url);
  begin();
  document.dispatchEvent(new Event("pageshown"));
  scrollTo(0, 0);
  const first = ["[aria-invalid]:not([type=hidden])", ".notice", ".verdict", "[autofocus]", "h1"];
  first.map(find).find(Boolean).focus();
  find(".error")?.scrollIntoView({ block: "center" });
}

document.addEventListener("submit", async (event) => {
  // A reply cannot be read in a sandboxed frame, or from a recruiting platform, so the browser posts those itself.
  if (window.origin === "null" || event.target.matches("[data-leaves]")) return;
  event.preventDefault();
  if (sending) return wake();
  const body = bodyOf(event.target, event.submitter);
  remember();
  lock(true);
  // Not form.action, which a question named "action" would hide.
  await send(event.target.getAttribute("action"), body);
  lock(false);
});

document.addEventListener("click", (event) => {
  // The second half of a double click would land on the next page's button, and skip that page unread.
  const repeated = event.detail > 1 && event.target.closest("button");
  if (repeated || (sending && event.target.closest(".options"))) event.preventDefault();
});

document.addEventListener("paste", (event) => {
  if (visit && event.target.closest("textarea")) visit.pasted += [...event.clipboardData.getData("text")].length;
});

document.addEventListener("drop", (event) => {
  if (visit && event.target.closest("textarea")) visit.pasted += [...event.dataTransfer.getData("text")].length;
});

// Counted on return, because a reload also hides the page.
document.addEventListener("visibilitychange", () => {
  if (visit && !document.hidden) visit.leaves++;
  remember();
});

document.addEventListener("input", (event) => {
  clearError(event.target);
  saveDraft();
  remember();
});

addEventListener("pagehide", remember);
addEventListener("online", () => wake());
begin();
