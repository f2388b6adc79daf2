export { acceptCompletion, autocompletion, moveCompletionSelection, selectedCompletion } from "@codemirror/autocomplete";
export {
  defaultKeymap, history, historyKeymap, insertNewlineKeepIndent, invertedEffects, redo, redoDepth, undo, undoDepth,
} from "@codemirror/commands";
export {
  StreamLanguage, bracketMatching, codeFolding, foldEffect, foldGutter, foldKeymap, foldService, foldedRanges, syntaxHighlighting, unfoldEffect,
} from "@codemirror/language";
export { shell } from "@codemirror/legacy-modes/mode/shell";
export { lintGutter, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
export { openSearchPanel, search, searchKeymap } from "@codemirror/search";
export { Annotation, EditorState, StateEffect, Transaction } from "@codemirror/state";
export { EditorView, ViewPlugin, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
export { tagHighlighter, tags } from "@lezer/highlight";
export { StyleModule } from "style-mod";
