// Brings back what was typed in an editor and not saved, after a reload, Back or signing in again.
import { create } from "./editor.js";
import { forget, keep, recall } from "./kept.js";

export function keepUnsaved(editor) {
  const { textarea } = editor;
  const { form } = textarea;
  const name = `${textarea.dataset.keptAs ?? location.pathname + location.search} ${textarea.name}`;
  // It says which stored text the person began with. It comes back with their text, so that a save notices another's.
  const versionField = form.elements.version ?? form.elements.began_with ?? { value: "" };
  const stored = { text: textarea.defaultValue, version: versionField.value };
  const isRefused = form.matches("[data-unsaved], :has(.errorlist)");

  function note({ isSent = false } = {}) {
    if (!isRefused && editor.text === stored.text) forget(name);
    else keep(name, { text: editor.text, version: versionField.value, isSent });
  }

  function show({ text, version }) {
    versionField.value = version;
    editor.replace(text);
  }

  function offerToDiscard() {
    const notice = create("p", { className: "notice restored", role: "status" });
    const discard = create("button", { type: "button", textContent: editor.phrases.Discard });
    discard.onclick = () => {
      show(stored);
      notice.remove();
      editor.view.focus();
    };
    notice.append(editor.phrases.Restored, discard);
    editor.element.before(notice);
  }

  const kept = recall(name);
  textarea.addEventListener("input", () => note());
  form.addEventListener("submit", () => note({ isSent: true }));
  if (kept && !isRefused && kept.text !== editor.text && !wasSaved(kept, stored, textarea)) {
    show(kept);
    offerToDiscard();
  }
  note();
}

function wasSaved(kept, stored, textarea) {
  if (!kept.isSent) return false;
  // A job may have added to a file since, and a form trims its text.
  if (kept.version !== stored.version) return stored.text.trim().startsWith(kept.text.trim());
  // A form for something new looks the same once it has been saved, and whoever opens it again wants it empty.
  return !textarea.dataset.keptAs && performance.getEntriesByType("navigation")[0].type === "navigate";
}
