// A sandboxed frame cannot move the page around it, so it asks.
if (document.querySelector("[data-submitted]") && parent !== window) parent.postMessage("hit-submitted", "*");

addEventListener("message", (event) => {
  const fromTask = event.source === document.querySelector("iframe")?.contentWindow;
  if (fromTask && event.data === "hit-submitted") location.assign("/?notice=submitted");
});
