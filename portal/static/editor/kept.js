// Unsaved work, kept in this tab for the person who typed it.
const PREFIX = "editor:";
const own = `${PREFIX}${document.body.dataset.person}:`;

for (const key of Object.keys(sessionStorage)) {
  if (key.startsWith(PREFIX) && !key.startsWith(own)) sessionStorage.removeItem(key);
}

export const recall = (name) => JSON.parse(sessionStorage.getItem(own + name));
export const forget = (name) => sessionStorage.removeItem(own + name);

export function keep(name, work) {
  try {
    sessionStorage.setItem(own + name, JSON.stringify(work));
  } catch {
    forget(name); // There is no room, and older text must not come back as if it were the latest.
  }
}
