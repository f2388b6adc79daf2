// Unsaved work, kept in this tab for the person who typed it. portal/leaving.js erases it when they leave.
const own = `editor:${document.body.dataset.person}:`;
// Storing a long text at every key would slow the typing.
const PAUSE_MS = 500;
const waiting = new Map();
let timer = null;

export function recall(name) {
  return waiting.get(name) ?? JSON.parse(sessionStorage.getItem(own + name));
}

export function forget(name) {
  waiting.delete(name);
  sessionStorage.removeItem(own + name);
}

export function keep(name, work) {
  waiting.set(name, work);
  clearTimeout(timer);
  timer = setTimeout(store, PAUSE_MS);
}

function store() {
  for (const [name, work] of waiting) {
    try {
      sessionStorage.setItem(own + name, JSON.stringify(work));
    } catch {
      forget(name); // There is no room, and older text must not come back as if it were the latest.
    }
  }
  waiting.clear();
}

addEventListener("pagehide", store);
document.addEventListener("visibilitychange", store);
