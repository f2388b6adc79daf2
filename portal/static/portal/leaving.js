// Erases an editor's unsaved text from this tab when its author signs out, or when someone else signs in.
// It outlasts a sign-in that has only expired. See editor/kept.js.
{
  const SIGNING_OUT = "signing-out";
  const person = document.body.dataset.person;

  function eraseTexts({ except = null } = {}) {
    for (const key of Object.keys(sessionStorage)) {
      const [kind, author] = key.split(":");
      if (kind === "editor" && author !== except) sessionStorage.removeItem(key);
    }
  }

  document.getElementById("sign-out")?.addEventListener("submit", () => {
    eraseTexts();
    // An editor stores its last keystrokes as its page goes, so the next page erases again.
    sessionStorage.setItem(SIGNING_OUT, "yes");
  });

  if (sessionStorage.getItem(SIGNING_OUT)) eraseTexts();
  else if (person) eraseTexts({ except: person });
  sessionStorage.removeItem(SIGNING_OUT);
}
