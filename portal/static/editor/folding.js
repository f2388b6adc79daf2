// Folds the composer's generated blocks. The marks are those of jobs/composer/markers.py.
import * as cm from "../libraries/codemirror.js";

const MARK = /^# (>>>|<<<) cluster-portal ([\w-]+)(?= |$)/;
const LONGEST_UNFOLDED = 6;
const blocksOf = new WeakMap();

// Each runs from the end of its name to the end of the line above its closing mark.
function blocks(doc) {
  if (blocksOf.has(doc)) return blocksOf.get(doc);
  const found = [];
  let opening = null;
  let number = 0;
  for (const text of doc.iterLines()) {
    number++;
    const [mark, direction, name] = MARK.exec(text) ?? [];
    if (direction === ">>>") {
      opening = { name, number, from: doc.line(number).from + mark.length };
    } else if (mark && name === opening?.name) {
      found.push({ from: opening.from, to: doc.line(number - 1).to, lines: number - opening.number - 1 });
      opening = null;
    }
  }
  blocksOf.set(doc, found);
  return found;
}

function foldsBetween(doc, start, end) {
  const long = blocks(doc).filter(({ from, to, lines }) => lines > LONGEST_UNFOLDED && from <= end && to >= start);
  return long.map(({ from, to }) => cm.foldEffect.of({ from, to }));
}

export function foldLongBlocks(view, start = 0, end = view.state.doc.length) {
  const folds = foldsBetween(view.state.doc, start, end);
  // A change may have left a part of a block's earlier fold.
  const leftovers = [];
  for (const { value } of folds) {
    cm.foldedRanges(view.state).between(value.from, value.to, (from, to) => void leftovers.push(cm.unfoldEffect.of({ from, to })));
  }
  view.dispatch({ effects: leftovers });
  view.dispatch({ effects: folds });
}

// A block that arrives whole, by a paste or by Undo, is folded too. One that is being typed in is left open.
const foldArrivals = cm.EditorState.transactionExtender.of((transaction) => {
  const effects = [];
  transaction.changes.iterChangedRanges((_from, _to, from, to) => {
    if (to - from < LONGEST_UNFOLDED) return;
    const whole = foldsBetween(transaction.newDoc, from, to).filter(({ value }) => value.from >= from && value.to <= to);
    effects.push(...whole);
  });
  return effects.length ? { effects } : null;
});

function placeholderDOM(view, onclick, lines) {
  const textContent = view.state.phrase("Hidden lines: $", lines);
  return Object.assign(document.createElement("span"), { className: "cm-foldPlaceholder", textContent, onclick });
}

export const folding = [
  cm.foldService.of(({ doc }, start, end) => blocks(doc).find(({ from, lines }) => lines && from >= start && from <= end) ?? null),
  cm.codeFolding({ placeholderDOM, preparePlaceholder: ({ doc }, { from, to }) => doc.lineAt(to).number - doc.lineAt(from).number }),
  cm.foldGutter(),
  cm.keymap.of(cm.foldKeymap),
  foldArrivals,
];
