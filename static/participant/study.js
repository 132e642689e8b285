// Adds timing, drafts and retries to forms that also work without it.
"use strict";

const LONGEST_WAIT_MS = 10000;
const TIMEOUT_MS = 30000;

const find = (selector) => document.querySelector(selector);
const inputs = () => [...document.querySelectorAll(".question :is(input, textarea)")];

let visit = null; // What is known about the step on show.
let sending = false;
let wake = () => {};

// Storage throws where it is blocked or full, and the page then works from memory.
function stored(action) {
  try {
    return action(sessionStorage);
  } catch {
    return null;
  }
}

function begin() {
  const { url, seen } = find("main").dataset;
  const step = find("[name=_step]")?.value;
  if (visit && visit.url === url && visit.step === step) return;
  const saved = stored((storage) => JSON.parse(storage.getItem(url)));
  const resumed = saved && saved.step === step;
  // A page first seen elsewhere has a start that this clock does not know.
  const fresh = { url, step, ms: seen === undefined ? 0 : null, leaves: 0, pasted: 0 };
  visit = step === undefined ? null : { ...(resumed ? saved : fresh), since: performance.now() };
  if (resumed) restore(saved.draft);
  else stored((storage) => storage.removeItem(url));
}

function elapsed() {
  return visit.ms === null ? null : Math.round(visit.ms + performance.now() - visit.since);
}

function remember() {
  if (!visit) return;
  const draft = inputs().map((input) => (input.type === "textarea" ? input.value : input.checked));
  stored((storage) => storage.setItem(visit.url, JSON.stringify({ ...visit, ms: elapsed(), draft })));
}

function restore(draft) {
  inputs().forEach((input, index) => (input[input.type === "textarea" ? "value" : "checked"] = draft[index]));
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
  for (const input of inputs()) if (input.type === "textarea") input.readOnly = locked;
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
    if (page && status < 500) return show(page);
    say(status >= 500 ? words.retrying : words.offline, true);
    body.set("_retry", "1");
    await pause(tries);
  }
}

function show(page) {
  const { lang, dir } = page.documentElement;
  Object.assign(document.documentElement, { lang, dir });
  document.title = page.title;
  document.body.replaceWith(page.body);
  const { url } = find("main").dataset;
  if (url) history.replaceState(null, "", url);
  begin();
  scrollTo(0, 0);
  (find("[aria-invalid]") ?? find(".notice") ?? find(".verdict") ?? find("h1")).focus();
  find(".error")?.scrollIntoView({ block: "center" });
}

document.addEventListener("submit", async (event) => {
  // A sandboxed frame may post a form, but may not read a reply.
  if (window.origin === "null") return;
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

// Counted on return, because a reload also hides the page.
document.addEventListener("visibilitychange", () => {
  if (visit && !document.hidden) visit.leaves++;
  remember();
});

document.addEventListener("input", remember);
addEventListener("pagehide", remember);
addEventListener("online", () => wake());
begin();
