export { acceptCompletion, autocompletion, completionStatus, startCompletion } from "@codemirror/autocomplete";
export {
  defaultKeymap, history, historyKeymap, insertNewlineKeepIndent, invertedEffects, isolateHistory, redo, redoDepth, undo, undoDepth,
} from "@codemirror/commands";
export {
  StreamLanguage, bracketMatching, codeFolding, foldEffect, foldGutter, foldKeymap, foldService, foldedRanges, syntaxHighlighting, unfoldEffect,
} from "@codemirror/language";
export { shell } from "@codemirror/legacy-modes/mode/shell";
export { forEachDiagnostic, lintGutter, lintKeymap, linter, openLintPanel, setDiagnostics } from "@codemirror/lint";
export { highlightSelectionMatches, openSearchPanel, search, searchKeymap } from "@codemirror/search";
export {
  Annotation, ChangeSet, Compartment, EditorSelection, EditorState, Prec, RangeSet, RangeValue, StateEffect, StateField, Transaction,
} from "@codemirror/state";
export {
  Decoration, EditorView, ViewPlugin, WidgetType, drawSelection, highlightActiveLine, highlightActiveLineGutter, highlightSpecialChars, keymap,
  lineNumbers, placeholder, showPanel, tooltips,
} from "@codemirror/view";
export { classHighlighter, tagHighlighter, tags } from "@lezer/highlight";
export { StyleModule } from "style-mod";
