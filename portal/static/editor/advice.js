// What the portal knows about a job script: its problems, and the words that can come next.
import { csrfToken } from "../portal/csrf.js";
import * as cm from "../libraries/codemirror.js";
import { create } from "./editor.js";

const LONGEST_LINE = 500;

export function addressFor(textarea) {
  return textarea.dataset.advice || textarea.form.querySelector("option[data-advice]:checked")?.dataset.advice;
}

// Each rule is a pattern for the line up to the caret, whose last group is the word begun: see jobs/composer/completion.py.
function completionsFor(textarea) {
  const rulesAt = new Map();
  return async ({ state, pos }) => {
    const line = state.doc.lineAt(pos);
    const before = line.text.slice(0, pos - line.from);
    if (before.length > LONGEST_LINE || !/^#|\b(?:module|ml)\s/.test(before)) return null;
    const address = addressFor(textarea);
    if (!rulesAt.has(address)) rulesAt.set(address, ask(address));
    const answer = await rulesAt.get(address);
    if (!answer) rulesAt.delete(address);
    for (const { pattern, options } of answer?.rules ?? []) {
      const begun = new RegExp(pattern).exec(before)?.at(-1);
      if (begun !== undefined) return { from: pos - begun.length, options };
    }
    return null;
  };
}

// Gives null if the portal did not answer, or refused.
export async function ask(address, fields) {
  const headers = { "X-CSRFToken": csrfToken() };
  const sent = fields ? { method: "POST", body: new URLSearchParams(fields), headers } : {};
  try {
    const response = await fetch(address, { ...sent, redirect: "error" });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

function acceptFirst(view) {
  if (!cm.selectedCompletion(view.state)) cm.moveCompletionSelection(true)(view);
  return cm.acceptCompletion(view);
}

export function advice(textarea) {
  return [
    cm.lintGutter(),
    // With none chosen at first, Enter still ends the line as it was typed.
    cm.autocompletion({
      override: [completionsFor(textarea)],
      selectOnOpen: false,
      icons: false,
      maxRenderedOptions: 10,
      activateOnCompletion: ({ label }) => /[= ]$/.test(label),
    }),
    cm.keymap.of([
      { key: "Tab", run: acceptFirst },
      { key: "F8", run: cm.nextDiagnostic },
    ]),
  ];
}

export function markProblems({ view }, problems, applyFix) {
  const { doc } = view.state;
  const diagnostics = problems.filter(({ line }) => line).map(({ line, severity, message, fix, key }) => {
    const { from, to } = doc.line(Math.min(line, doc.lines));
    // CodeMirror's own action buttons have English labels for screen readers.
    function renderMessage() {
      const element = create("span", { className: "editor-problem" });
      element.append(create("span", { textContent: message }));
      if (fix) element.append(create("button", { type: "button", textContent: fix, onclick: () => applyFix(key) }));
      return element;
    }
    return { from, to, severity, message, renderMessage };
  });
  view.dispatch(cm.setDiagnostics(view.state, diagnostics));
}
