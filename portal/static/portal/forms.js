// A form shows that it is under way, and is not sent again meanwhile. Every form also works without this.
{
  // A page that is still here by then was not replaced: the person stopped it, or the answer was a download.
  const PATIENCE_SECONDS = 20;

  function release() {
    for (const form of document.querySelectorAll("form[data-sending]")) delete form.dataset.sending;
    for (const button of document.querySelectorAll("button[aria-busy]")) button.ariaBusy = null;
  }

  // On the window, so that it comes after every handler that might keep the form from being sent.
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || form.getAttribute("method") !== "post" || submitter?.matches("[data-downloads]")) return;
    if ("sending" in form.dataset) return event.preventDefault();
    form.dataset.sending = "";
    if (submitter) submitter.ariaBusy = "true";
    setTimeout(release, PATIENCE_SECONDS * 1000);
  });

  addEventListener("pageshow", release);
  document.querySelector("[method=post] [aria-invalid=true]")?.focus();
}
