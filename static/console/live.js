// Keeps each part of the page that has an id and data-live up to date, until the server stops marking it.
"use strict";

window.liveParts ??= setInterval(async () => {
  const parts = document.querySelectorAll("[data-live][id]");
  if (!parts.length || document.hidden) return;
  const response = await fetch(location.href, { headers: { "X-Requested-With": "fetch" } }).catch(() => null);
  if (response?.status === 401) checkLogIn();
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts) {
    const next = fresh.getElementById(part.id);
    if (next && !part.querySelector(":focus-visible")) part.replaceWith(next);
  }
}, 3000);
