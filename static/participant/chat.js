// Shows a reply as it is written. Without this script, the page reloads itself until the reply is whole.
"use strict";

(() => {
  const POLL_MS = 200;
  const SLOWEST_POLL_MS = 5000;
  const hasKeyboard = matchMedia("(hover: hover) and (pointer: fine)").matches;
  const isWaiting = (page = document) => page.querySelector("main[data-waiting]") !== null;
  let watching = 0; // Names the page that is being followed, so that a reply to an earlier one is dropped.

  function announce(text) {
    const region = find("#talk-news");
    // A live region is only heard if it changes after it is on the page.
    if (region) setTimeout(() => (region.textContent = text), 100);
  }

  function latestReplies() {
    const replies = [...document.querySelectorAll(".exchange:last-child [data-role=assistant]")];
    return replies.map((reply) => reply.innerText).join("\n");
  }

  // The page follows a reply that grows, unless the person has scrolled up to read.
  function patch(page, ids) {
    const anchor = find("#talk-state");
    const isFollowing = anchor.getBoundingClientRect().top < innerHeight;
    const hadFocus = anchor.contains(document.activeElement);
    for (const id of ids) {
      const [old, next] = [document, page].map((one) => one.getElementById(id));
      if (old && next && !old.matches(":has(details[open])")) old.replaceWith(next);
    }
    if (hadFocus) (find("#message") ?? find(".awaiting") ?? find("[name=finish]"))?.focus({ preventScroll: true });
    if (isFollowing && !find("#talk-report details[open]")) keepInView();
  }

  // As far down as the form, but never past the start of the latest replies.
  function keepInView() {
    const below = find(".composer").getBoundingClientRect().bottom - innerHeight;
    const above = find(".exchange:last-child .stimuli")?.getBoundingClientRect().top - 16;
    if (below > 0 && above > 0) scrollBy(0, Math.min(below, above));
  }

  async function finish(page) {
    if (page.querySelector("main").dataset.page !== "chat" || !page.getElementById(find(".exchange:last-child").id)) {
      await fetchAssets(page);
      show(page);
      return restartClock();
    }
    find("main").removeAttribute("data-waiting");
    patch(page, [find(".exchange:last-child").id, "talk-actions", "talk-report", "talk-state"]);
    find("#message-error")?.classList.add("mended");
    restartClock();
    announce(latestReplies());
    document.dispatchEvent(new Event("replied"));
  }

  async function watch() {
    const mine = ++watching;
    const step = find("[name=_step]").value;
    for (let wait = POLL_MS; mine === watching && isWaiting(); ) {
      await new Promise((resolve) => setTimeout(resolve, wait));
      const address = new URL(find("main").dataset.url, location);
      address.searchParams.set("_since", `${step}.${find(".awaiting")?.dataset.progress}`);
      const reply = await fetch(address, { signal: AbortSignal.timeout?.(TIMEOUT_MS) }).catch(() => null);
      const html = reply?.ok ? await reply.text().catch(() => null) : null;
      if (mine !== watching || sending) continue;
      wait = html === null ? Math.min(SLOWEST_POLL_MS, wait * 2) : POLL_MS;
      if (!html) continue;
      const page = new DOMParser().parseFromString(html, "text/html");
      for (const fallback of page.querySelectorAll("noscript")) fallback.remove();
      if (page.querySelector("main[data-page]")) {
        const hasMoved = isWaiting(page) || page.querySelector("[name=_step]")?.value !== step;
        return hasMoved ? fetchAssets(page).then(() => show(page)) : finish(page);
      }
      const said = find(".awaiting").textContent;
      patch(page, [find(".exchange:last-child").id, "talk-state"]);
      if (find(".awaiting").textContent !== said) announce(find(".awaiting").textContent);
    }
  }

  document.addEventListener("keydown", (event) => {
    const sends = hasKeyboard && event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (!sends || event.target.id !== "message") return;
    event.preventDefault();
    if (!isWaiting()) event.target.form.requestSubmit();
  });

  onEachPage(() => {
    watching++;
    if (!find(".transcript")) return;
    const box = find("#message");
    if (box) {
      box.readOnly = false; // The next message can be written meanwhile.
      find(".keys").hidden = !hasKeyboard;
    }
    if (!isWaiting()) return;
    announce(find(".awaiting").textContent);
    if (box && hasKeyboard) setTimeout(() => box.focus());
    watch();
  });
})();
