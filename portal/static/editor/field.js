// Makes an editor of each CodeEditor widget on the page: see core/widgets.py.
import { advice, ask, markProblems } from "./advice.js";
import { Editor } from "./editor.js";
import { keepUnsaved } from "./unsaved.js";

const TYPING_PAUSE = 400;
const HAS_DIRECTIVES = /^#(?:SBATCH|YBATCH|PBS)\b/m;

function checkAsTyped(editor, address) {
  let timer = null;

  async function check(fix = "") {
    const script = editor.text;
    const folder = editor.textarea.dataset.folder ?? "";
    const answer = HAS_DIRECTIVES.test(script) ? await ask(address, { script, folder, fix }) : null;
    if (editor.text !== script) return; // Another check is on its way.
    if (fix && answer) editor.replace(answer.script);
    markProblems(editor, answer?.problems ?? [], check);
  }

  editor.textarea.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => check(), TYPING_PAUSE);
  });
  check();
}

for (const textarea of document.querySelectorAll("textarea[data-editor]")) {
  const address = textarea.dataset.advice;
  const editor = new Editor(textarea, address ? advice(address) : []);
  keepUnsaved(editor);
  if (address) checkAsTyped(editor, address);
}
