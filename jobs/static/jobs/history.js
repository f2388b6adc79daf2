// Undo and redo over typing and the form's changes alike. The browser's own history knows only of typing,
// and garbles the text once anything else has changed it.

const SAME_BURST_MS = 1000;
const KEPT = 200;

export class History {
  #past = [];
  #future = [];
  #typedAt = 0;

  constructor(read, write) {
    Object.assign(this, { read, write });
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  // Call just before a change. Keys typed in quick succession are one step.
  mark({ typing = false } = {}) {
    if (!typing || Date.now() - this.#typedAt > SAME_BURST_MS) this.#past = [...this.#past.slice(-KEPT), this.read()];
    this.#typedAt = typing ? Date.now() : 0;
    this.#future = [];
  }

  undo() {
    this.#move(this.#past, this.#future);
  }

  redo() {
    this.#move(this.#future, this.#past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.read());
    this.#typedAt = 0;
    this.write(from.pop());
  }
}
