// Keeps the form and the script in step. The server does all reading and patching; this sends it
// the script with what the person did, one request at a time, and never lets an answer undo typing.
import { csrfToken } from "../portal/csrf.js";
import { forget, keep, recall } from "../editor/kept.js";

export const MAX_BYTES = 1024 * 1024;
const STAND_IN = /[\u{10FE00}-\u{10FEFF}]/gu; // For one byte that is not UTF-8.
const TYPING_PAUSE = 150;
const DRAFT_FIELDS = ["draft", "script_name", "folder"];

export class Sync {
  isOffline = false;
  #waiting = [];
  #current = null;
  #unsent = [];
  #running = null;
  #typingTimer = null;
  // While one field is being edited, each change is applied to the script as it was before the first.
  // A directive that is emptied and typed again then keeps its place and its spelling.
  #editing = null;

  constructor(form, editor, view) {
    Object.assign(this, { form, editor, view });
  }

  get isTooLarge() {
    return new Blob([this.editor.text.replace(STAND_IN, "?")]).size > MAX_BYTES;
  }

  send(action, target = "", extra = {}) {
    const last = this.#waiting.at(-1);
    if (!(last?.action === action && last.target === target && ["field", "block", "type"].includes(action))) {
      this.#waiting.push({ action, target, ...extra });
    }
    this.form.ariaBusy = "true";
    if (action !== "show") this.keepInTab();
    this.#running ??= this.#drain();
  }

  typing() {
    this.keepInTab();
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.#typed(), TYPING_PAUSE);
  }

  async settled() {
    if (this.#typingTimer || this.isOffline) this.#typed();
    await this.#running;
  }

  // What the server has not yet saved is kept in this tab, and so survives a reload or a lost session.
  keepInTab() {
    const { form } = this;
    const requests = this.#unanswered();
    const values = new FormData(form);
    const typed = requests.flatMap((request) => this.#namesEditedBy(request)).map((name) => [name, values.getAll(name)]);
    const query = `?cluster=${form.dataset.cluster}&draft=${form.elements.draft.value}`;
    if (location.search !== query) history.replaceState(null, "", query);
    keep(this.#key(), { snapshot: { script: this.editor.text, ...this.#draftFields() }, requests, typed });
  }

  resume(draft) {
    const kept = recall(this.#key(draft));
    if (!kept) return;
    this.editor.replace(kept.snapshot.script);
    this.#setDraftFields(kept.snapshot);
    for (const [name, values] of kept.typed) this.view.retype(name, values);
    for (const { action, target } of kept.requests) this.send(action, target);
    this.send("type");
  }

  #key(draft = this.form.elements.draft.value) {
    return `draft-${draft}`;
  }

  #draftFields() {
    return Object.fromEntries(DRAFT_FIELDS.map((name) => [name, this.form.elements[name].value]));
  }

  #setDraftFields(values) {
    for (const name of DRAFT_FIELDS) this.form.elements[name].value = values[name];
  }

  // Another file is another draft, with its own name and folder. Undo goes back to the first.
  #open(state) {
    const earlier = this.#draftFields();
    this.editor.replace(state.script, { also: { redo: () => this.#setDraftFields(state), undo: () => this.#setDraftFields(earlier) } });
  }

  #unanswered() {
    return [...this.#unsent, this.#current, ...this.#waiting].filter((request) => ["field", "block"].includes(request?.action));
  }

  #namesEditedBy({ action, target }) {
    if (action !== "block") return action === "field" ? [target] : [];
    return [...this.form.querySelector(`[data-block="${target}"]`).elements].map((element) => element.name).filter(Boolean);
  }

  #typed() {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = null;
    this.send("type");
  }

  async #drain() {
    while (this.#waiting.length) {
      const request = (this.#current = this.#waiting.shift());
      try {
        await this.#exchange(request);
        this.isOffline = false;
        this.#waiting.unshift(...this.#unsent.splice(0));
      } catch {
        // Its field shows a value that the script lacks, so it goes again after the next that gets through.
        if (["field", "block"].includes(request.action)) this.#unsent.push(request);
        this.isOffline = true;
      }
      this.#current = null;
      this.view.showOffline(this.isOffline);
    }
    this.#running = null;
    this.form.ariaBusy = null;
  }

  async #exchange(request) {
    const { form, editor } = this;
    const { action, target } = request;
    if (this.isTooLarge && !["upload", "open"].includes(action)) return this.view.refuseSize();
    // Signing in again in another tab changes the token.
    form.elements.csrfmiddlewaretoken.value = csrfToken();

    const before = editor.text;
    const continues = action === "field" && this.#editing?.target === target && this.#editing.result === before;
    const base = continues ? this.#editing.base : before;
    const body = new FormData(form);
    for (const [name, value] of Object.entries({ ...request, script: base })) body.set(name, value);
    const state = await (await fetch(form.dataset.edit, { method: "POST", body, redirect: "error" })).json();
    if (editor.text !== before) {
      // The person typed meanwhile. Do it again on what they have now; mere reading is already on its way.
      if (action !== "type") this.#waiting.unshift(request);
      return;
    }

    const isReplaced = ["upload", "open"].includes(action) && state.draft !== form.elements.draft.value;
    const joinsLast = (continues && base !== before) || action === "paste";
    this.#editing = action === "field" ? { target, base, result: state.script } : null;
    this.#current = null;
    forget(this.#key());
    if (isReplaced) this.#open(state);
    else editor.replace(state.script, { joinsLast });
    form.elements.draft.value = state.draft;
    const hasUnsaved = this.#typingTimer || this.#unsent.length || this.#waiting.some((next) => next.action !== "show");
    if (action !== "show" || hasUnsaved) this.keepInTab();
    if (!state.errors.script && !hasUnsaved) forget(this.#key());

    const own = this.#namesEditedBy(request);
    const except = [...own, ...this.#unanswered().flatMap((other) => this.#namesEditedBy(other))];
    this.view.show(state, { own, except, afresh: isReplaced || action === "show" || action.endsWith("component") });
  }
}
