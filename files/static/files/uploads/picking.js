// What was chosen or dropped, as items. Each has a name, which is a path. A folder's ends with a slash, and it has no file.

export const chosen = (input) => [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));

// The browser empties the drop as soon as its event has been handled, so all is taken from it before the first await.
export async function dropped(transfer) {
  const tops = [...transfer.items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const items = [];
  for (const [entry, file] of tops) {
    if (entry?.isDirectory) await collect(entry, entry.name, items);
    else items.push({ name: file.name, file });
  }
  return items;
}

async function collect(entry, name, items) {
  try {
    if (entry.isFile) return items.push({ name, file: await new Promise((...ends) => entry.file(...ends)) });
    const reader = entry.createReader();
    const readSome = () => new Promise((...ends) => reader.readEntries(...ends));
    let some = await readSome();
    if (!some.length) items.push({ name: `${name}/` });
    for (; some.length; some = await readSome()) {
      for (const inner of some) await collect(inner, `${name}/${inner.name}`, items);
    }
  } catch {
    items.push({ name, isUnreadable: true });
  }
}
