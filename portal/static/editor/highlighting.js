// Colours, chosen by a file's name or first line.
import * as cm from "../libraries/codemirror.js";

const { tags } = cm;
const DIRECTIVE = /^#(?:SBATCH|YBATCH|PBS)(?=\s|$)/;
const SHELL_NAME = /\.(?:sh|bash|zsh|ksh|slurm|sbatch|pbs|job)$|^\.(?:bash|z|)(?:rc|_?profile|shrc)$/;
const MODES = {
  c: /\.[ch]$/,
  cpp: /\.(?:cc|cpp|cxx|hpp|cu|cuh)$/,
  cmake: /\.cmake$|^cmakelists\.txt$/,
  fortran: /\.f(?:90|95|03|08)$/,
  json: /\.(?:json|ipynb)$/,
  julia: /\.jl$/,
  octave: /\.m$/,
  perl: /\.p[lm]$/,
  properties: /\.(?:ini|cfg|conf)$/,
  python: /\.py$/,
  r: /\.r$/,
  toml: /\.toml$/,
  yaml: /\.ya?ml$/,
};
// For one byte that is not UTF-8: see core/lossless.py.
const FIRST_STAND_IN = 0x10fe00;

const jobScript = cm.StreamLanguage.define({
  name: "shell",
  languageData: { commentTokens: { line: "#" } },
  startState: () => ({ ...cm.shell.startState(), isDirective: false }),
  token(stream, state) {
    if (stream.sol()) {
      state.isDirective = !state.tokens.length && Boolean(stream.match(DIRECTIVE));
      if (state.isDirective) return "keyword";
    }
    return state.isDirective ? directiveToken(stream) : cm.shell.token(stream, state);
  },
});

function directiveToken(stream) {
  if (stream.eatSpace()) return null;
  const startsWord = /\s/.test(stream.string[stream.pos - 1]);
  if (stream.match(/^#.*/)) return "comment";
  if (stream.match(/^(?:"(?:\\.|[^"\\])*"|'[^']*')/)) return "string";
  if (startsWord && stream.match(/^(?:--[\w-]*|-\w)/)) return "attribute";
  if (!stream.match(/^[^\s#"']+/)) stream.next();
  return null;
}

const colours = cm.tagHighlighter([
  { tag: [tags.comment, tags.meta], class: "code-comment" },
  { tag: [tags.keyword, tags.heading, tags.standard(tags.variableName)], class: "code-keyword" },
  { tag: [tags.attributeName, tags.propertyName, tags.typeName, tags.atom], class: "code-option" },
  { tag: [tags.string, tags.quote], class: "code-string" },
  { tag: tags.definition(tags.variableName), class: "code-variable" },
]);

function drawByte(code) {
  if (code < FIRST_STAND_IN) return null;
  const textContent = (code - FIRST_STAND_IN).toString(16).padStart(2, "0").toUpperCase();
  return Object.assign(document.createElement("span"), { className: "code-byte", textContent });
}

export function highlighting(fileName, text) {
  const name = fileName.toLowerCase();
  const common = [
    cm.syntaxHighlighting(colours),
    cm.bracketMatching(),
    cm.highlightSpecialChars({ addSpecialChars: /[\u{10FE00}-\u{10FEFF}]/u, render: drawByte }),
  ];
  const isShell = SHELL_NAME.test(name) || /^#!.*\b(?:ba|z|k|da)?sh\b|^#(?:SBATCH|PBS)/.test(text.slice(0, 200));
  if (isShell) return [common, jobScript];
  const mode = Object.keys(MODES).find((mode) => MODES[mode].test(name));
  if (!mode) return common;
  const loader = cm.ViewPlugin.define((view) => {
    loadMode(view, mode);
    return {};
  });
  return [common, loader];
}

// The other languages are a file of their own, which the composer never needs.
async function loadMode(view, mode) {
  const modes = await import("../libraries/codemirror-modes.js");
  view.dispatch({ effects: cm.StateEffect.appendConfig.of(cm.StreamLanguage.define(modes[mode])) });
}
