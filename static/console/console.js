// A button with data-copy="ID" copies that input. The text is selected first, for where the clipboard is refused.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const input = document.getElementById(button.dataset.copy);
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 3000);
});

// A button with data-line="N" and data-in="ID" selects that line of a text area.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-line]");
  if (!button) return;
  const editor = document.getElementById(button.dataset.in);
  const lines = editor.value.split("\n");
  const index = Math.min(Number(button.dataset.line), lines.length) - 1;
  const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + lines[index].length);
  editor.scrollTop = (editor.scrollHeight * index) / lines.length - editor.clientHeight / 2;
});

// A file that the server would refuse is refused before it is sent.
function checkSize(event) {
  const input = event.target;
  const most = Number(input.dataset?.mostBytes);
  if (!most) return;
  event.stopPropagation(); // unfold takes every file input for a widget of its own, and fails on ours.
  const large = [...input.files].find((file) => file.size > most);
  input.setCustomValidity(large ? `${large.name} is larger than ${most / 1e6} MB.` : "");
  input.reportValidity();
}
document.addEventListener("change", checkSize, { capture: true });

// A form with data-guarded asks before its unsaved changes are left behind. A double click sends any form once.
{
  let unsaved = false;
  document.addEventListener("input", ({ target }) => (unsaved ||= Boolean(target.closest("[data-guarded]"))));
  document.addEventListener("submit", () => (unsaved = false));
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form button:not([type=button])")) event.preventDefault();
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// The second click of a double click can land on the next page, where Pause has become Resume. It presses nothing there.
{
  let wasClicked = false;
  function ignoreStrayClick(event) {
    if (event.detail > 1 && !wasClicked && event.target.closest("form button")) event.preventDefault();
    wasClicked ||= event.detail === 1;
  }
  document.addEventListener("click", ignoreStrayClick, { capture: true });
}

// Resolves to whether the server would accept this page's forms. It renews their CSRF token if a log-in has replaced
// it, and otherwise says that the log-in has expired. Call it when a fetch() gets a 401.
async function checkLogIn() {
  const notice = document.getElementById("expired");
  const tokens = document.querySelectorAll("[name=csrfmiddlewaretoken]");
  const headers = { "X-Requested-With": "fetch", "X-CSRFToken": tokens[0]?.value ?? "" };
  const response = await fetch(notice.dataset.check, { method: "POST", headers }).catch(() => null);
  const refusal = response?.status === 401 ? await response.json() : null;
  if (refusal?.csrf_token) for (const token of tokens) token.value = refusal.csrf_token;
  notice.hidden = !refusal || Boolean(refusal.csrf_token);
  return notice.hidden;
}
addEventListener("focus", () => document.getElementById("expired")?.hidden === false && checkLogIn());

// The server keeps what was typed in a form whose log-in has expired, but only this page can keep its chosen files.
{
  let stage = "idle";
  async function sendIfLoggedIn(event) {
    const form = event.target;
    const hasFiles = [...form.elements].some((field) => field.files?.length);
    if (!hasFiles || stage === "sending") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (stage === "checking") return;
    stage = "checking";
    try {
      if (!(await checkLogIn())) return;
      stage = "sending";
      HTMLFormElement.prototype.requestSubmit.call(form, event.submitter);
    } finally {
      stage = "idle";
    }
  }
  addEventListener("submit", sendIfLoggedIn, { capture: true });
}
