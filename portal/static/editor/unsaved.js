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
  // A refusal or a preview has the text that was sent, and not what is stored.
  const cameBack = form.matches("[data-unsaved], :has(.errorlist)");

  function note({ isSent = false } = {}) {
    if (!cameBack && editor.text === stored.text) forget(name);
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
  if (!kept || cameBack || kept.text === editor.text || wasSaved(kept, stored)) return note();
  // A form for something new looks the same whether or not it was saved. Only Back shows what was sent in it.
  const mayBeSaved = kept.isSent && !versionField.name;
  if (mayBeSaved && performance.getEntriesByType("navigation")[0].type === "navigate") return note();
  show(kept);
  if (mayBeSaved) note({ isSent: true });
  else offerToDiscard();
}

// A job may have added to a file since, and a form trims its text.
function wasSaved(kept, stored) {
  return kept.isSent && kept.version !== stored.version && stored.text.trim().startsWith(kept.text.trim());
}
