// Keeps each part of the page that has an id and data-live up to date, until the server stops marking it.
"use strict";

{
  const liveParts = () => document.querySelectorAll("[data-live][id]");
  // The CSRF token is written differently in every reply.
  const contentOf = (part) => part.outerHTML.replaceAll(/name="csrfmiddlewaretoken" value="\w+"/g, "");
  const sent = new Map([...liveParts()].map((part) => [part.id, contentOf(part)]));

  // Replaces a part, and keeps what the reader had opened or scrolled in it.
  const replace = (part, next) => {
    const [before, after] = [part, next].map((one) => [...one.querySelectorAll("details, .c-scroll")]);
    const states = before.map(({ open, scrollLeft }) => ({ open, scrollLeft }));
    part.replaceWith(next);
    if (before.length === after.length) after.forEach((element, index) => Object.assign(element, states[index]));
  };

  const refresh = async () => {
    if (!liveParts().length || document.hidden) return;
    const response = await fetch(location.href, { headers: { "X-Requested-With": "fetch" } }).catch(() => null);
    if (response?.status === 401) checkLogIn();
    if (!response?.ok) return;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of liveParts()) {
      const next = fresh.getElementById(part.id);
      if (!next || contentOf(next) === sent.get(part.id) || part.querySelector(":focus-visible")) continue;
      sent.set(part.id, contentOf(next));
      replace(part, next);
    }
  };

  // One request at a time, so that a slow server is not buried, and an old reply never replaces a newer one.
  const keepRefreshing = () => setTimeout(() => refresh().finally(keepRefreshing), 3000);
  keepRefreshing();
}
