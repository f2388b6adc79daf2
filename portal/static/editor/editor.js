// CodeMirror in the place of a textarea. The textarea stays in its form, hidden, and always holds the text.
import * as cm from "../libraries/codemirror.js";
import { foldLongBlocks, folding } from "./folding.js";
import { highlighting } from "./highlighting.js";

// The content security policy forbids the <style> element that CodeMirror would add. In a layer, its rules yield to ours.
const sheet = new CSSStyleSheet();
document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
cm.StyleModule.mount = (_root, modules) => sheet.replaceSync(`@layer codemirror { ${modules.map((module) => module.getRules()).join("\n")} }`);

// Marks a change that the person did not type. Its value says whether Undo takes it back together with the one before.
const replacement = cm.Annotation.define();
// What else Undo and Redo must do with a change.
const alongside = cm.StateEffect.define();

export const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class Editor {
  // Called after each change of the person's, with "whole" or "part" if it was a paste.
  onEdit = () => {};
  // Awaited before the Undo and Redo buttons act.
  beforeStep = () => {};

  constructor(textarea, extensions = []) {
    this.textarea = textarea;
    this.phrases = JSON.parse(textarea.dataset.phrases);
    this.element = create("div", { className: "editor" });
    this.element.style.setProperty("--rows", textarea.rows);
    this.buttons = {
      undo: this.#button("Undo", () => this.#step(cm.undo)),
      redo: this.#button("Redo", () => this.#step(cm.redo)),
      find: this.#button("Find", () => cm.openSearchPanel(this.view)),
    };
    this.element.appendChild(create("div", { className: "editor-tools" })).append(...Object.values(this.buttons));
    this.view = new cm.EditorView({ doc: textarea.value, parent: this.element, extensions: [extensions, this.#extensions()] });
    this.#takePlaceOf(textarea);
    foldLongBlocks(this.view);
  }

  get text() {
    return this.textarea.value;
  }

  // Replaces only the part that differs, as one step for Undo. `also` has `redo`, which is called now too, and `undo`.
  replace(text, { joinsLast = false, also = null } = {}) {
    const change = difference(this.view.state.doc.toString(), text.replace(/\r\n?/g, "\n"));
    if (!change && !also) return;
    this.view.dispatch({
      changes: change ?? [],
      effects: also ? alongside.of(also) : [],
      // With no time of its own, it never joins what is typed just after it.
      annotations: [replacement.of(joinsLast), cm.Transaction.time.of(1)],
    });
    if (!change) return;
    foldLongBlocks(this.view, change.from, change.from + change.insert.length);
    if (!this.view.hasFocus) this.#reveal(change.from);
  }

  goTo(number) {
    const { doc } = this.view.state;
    const { from } = doc.line(Math.min(number, doc.lines));
    this.view.dispatch({ selection: { anchor: from }, effects: cm.EditorView.scrollIntoView(from, { y: "center" }) });
    this.view.focus();
  }

  // CodeMirror's own scrolling would move the page too, away from the field that is being typed in.
  #reveal(position) {
    const scroller = this.view.scrollDOM;
    const { top, height } = this.view.lineBlockAt(position);
    if (top < scroller.scrollTop || top + 3 * height > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = top - 2 * height;
  }

  #extensions() {
    return [
      cm.EditorState.phrases.of(this.phrases),
      cm.EditorView.contentAttributes.of(attributesFrom(this.textarea)),
      cm.lineNumbers(),
      cm.highlightActiveLineGutter(),
      cm.history({ joinToEvent: (transaction, isAdjacent) => transaction.annotation(replacement) ?? isAdjacent }),
      cm.invertedEffects.of((transaction) => effectsAlongside(transaction).map(({ undo, redo }) => alongside.of({ undo: redo, redo: undo }))),
      cm.search({ top: true }),
      highlighting(this.textarea.dataset.editor, this.textarea.value),
      folding,
      // Tab is left to move the focus. CodeMirror's own Enter would turn a Makefile's tabs into spaces.
      cm.keymap.of([
        { key: "Enter", run: cm.insertNewlineKeepIndent, shift: cm.insertNewlineKeepIndent },
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
        ...cm.searchKeymap,
      ]),
      cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      cm.EditorView.updateListener.of((update) => this.#updated(update)),
    ];
  }

  #takePlaceOf(textarea) {
    for (const label of [...textarea.labels]) {
      label.removeAttribute("for");
      label.addEventListener("click", () => this.view.focus());
    }
    const hadFocus = document.activeElement === textarea;
    textarea.removeAttribute("aria-label");
    textarea.removeAttribute("aria-invalid");
    // A browser cannot point to a hidden field, so the server says that it is empty.
    Object.assign(textarea, { hidden: true, required: false });
    textarea.after(this.element);
    // Another script may fill the textarea, as after signing in again.
    textarea.addEventListener("change", () => this.replace(textarea.value));
    // The search panel's fields are none of the surrounding form's business.
    for (const name of ["input", "change", "submit"]) this.element.addEventListener(name, (event) => event.stopPropagation());
    if (hadFocus) this.view.focus();
  }

  #updated({ docChanged, state, startState, transactions, changes }) {
    if (docChanged) this.textarea.value = state.doc.toString();
    const effects = transactions.flatMap(effectsAlongside);
    for (const { redo } of effects) redo();
    this.#enableButtons();
    if (!docChanged && !effects.length) return;

    this.textarea.dispatchEvent(new Event("input", { bubbles: true }));
    if (transactions.some((transaction) => transaction.annotation(replacement) !== undefined)) return;
    if (!transactions.some((transaction) => transaction.isUserEvent("input.paste"))) return this.onEdit();
    let replaced = 0;
    changes.iterChangedRanges((from, to) => (replaced += to - from));
    this.onEdit(replaced === startState.doc.length ? "whole" : "part");
  }

  #button(phrase, onclick) {
    return create("button", { type: "button", className: "quiet", textContent: this.phrases[phrase], onclick });
  }

  async #step(command) {
    await this.beforeStep();
    command(this.view);
  }

  #enableButtons() {
    this.buttons.undo.disabled = !cm.undoDepth(this.view.state);
    this.buttons.redo.disabled = !cm.redoDepth(this.view.state);
  }
}

// Left to itself, Chrome would copy the selection's colour into an inline style, which the policy refuses and reports.
function typeOverSelection(event, view) {
  if (event.inputType !== "insertText" || !event.cancelable || !event.data || getSelection().isCollapsed) return false;
  const { anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
  const [from, to] = [view.posAtDOM(anchorNode, anchorOffset), view.posAtDOM(focusNode, focusOffset)].sort((a, b) => a - b);
  const insert = view.state.toText(event.data);
  view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length }, userEvent: "input.type", scrollIntoView: true });
  return true;
}

function effectsAlongside(transaction) {
  return transaction.effects.filter((effect) => effect.is(alongside)).map((effect) => effect.value);
}

function attributesFrom(textarea) {
  const attributes = { tabindex: "0", "aria-label": textarea.ariaLabel ?? textarea.labels[0]?.textContent.trim() ?? textarea.name };
  for (const name of ["aria-describedby", "aria-invalid"]) {
    if (textarea.hasAttribute(name)) attributes[name] = textarea.getAttribute(name);
  }
  if (textarea.required) attributes["aria-required"] = "true";
  return attributes;
}

// The one stretch in which two texts differ, never half of a surrogate pair.
function difference(old, text) {
  if (old === text) return null;
  const shorter = Math.min(old.length, text.length);
  let from = 0;
  while (from < shorter && old[from] === text[from]) from++;
  if (/[\uD800-\uDBFF]/.test(old[from - 1] ?? "")) from--;
  let tail = 0;
  while (tail < shorter - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  if (tail && /[\uDC00-\uDFFF]/.test(old.at(-tail))) tail--;
  return { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
}
