// A key presses the control whose data-key it is. Holding one down must not judge a run of revisions unread.
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, input:not([type=checkbox])")) return;
  const control = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  control.click();
});
