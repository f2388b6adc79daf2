// Makes an editor of each CodeEditor widget on the page: see core/widgets.py.
import { addressFor, advice, ask, markProblems } from "./advice.js";
import { Editor } from "./editor.js";
import { keepUnsaved } from "./unsaved.js";

const TYPING_PAUSE = 400;
const HAS_DIRECTIVES = /^#(?:SBATCH|YBATCH|PBS)\b/m;

function checkAsTyped(editor) {
  const { textarea } = editor;
  let timer = null;

  async function check(fix = "") {
    const script = editor.text;
    const folder = textarea.dataset.folder ?? "";
    const answer = HAS_DIRECTIVES.test(script) ? await ask(addressFor(textarea), { script, folder, fix }) : null;
    if (editor.text !== script) return; // Another check is on its way.
    if (fix && answer) editor.replace(answer.script);
    markProblems(editor, answer?.problems ?? [], check);
  }

  textarea.form.addEventListener("input", ({ target }) => {
    if (target !== textarea && !target.querySelector("option[data-advice]")) return;
    clearTimeout(timer);
    timer = setTimeout(() => check(), TYPING_PAUSE);
  });
  check();
}

for (const textarea of document.querySelectorAll("textarea[data-editor]")) {
  const isAdvised = Boolean(addressFor(textarea));
  const editor = new Editor(textarea, isAdvised ? advice(textarea) : []);
  keepUnsaved(editor);
  if (isAdvised) checkAsTyped(editor);
}
