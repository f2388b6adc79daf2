// A plain textarea over a coloured copy of the lines that are in view.
// Being a textarea, it keeps the browser's own editing, keyboard and screen-reader behaviour.

const WHOLE_LINES = [
  [/^# (>>>|<<<) cluster-portal /, "marker"],
  [/^#!/, "marker"],
];
const DIRECTIVE = /(?<keyword>^#(?:SBATCH|YBATCH|PBS))|(?<string>"(?:\\.|[^"\\])*"|'[^']*')|(?<comment>#.*)|(?<option>(?<=\s)--?[\w-]+)/g;
const COMMAND = /(?<comment>(?<=^|\s)#.*)|(?<string>"(?:\\.|[^"\\])*"|'[^']*')|(?<variable>\$(?:\{[^}]*\}|\w+|[?!@#$]))|(?<keyword>(?<![\w./-])(?:if|then|else|elif|fi|for|while|do|done|case|esac|export|source|local|trap|exit|module|srun|mpirun)(?![\w./-]))/g;
const LONGEST_COLOURED_LINE = 1000;

function span(text, kind) {
  return Object.assign(document.createElement("span"), { textContent: text, className: kind });
}

function colour(line) {
  const whole = WHOLE_LINES.find(([pattern]) => pattern.test(line));
  if (whole || line.length > LONGEST_COLOURED_LINE) return [span(line, whole?.[1] ?? "")];
  const parts = [];
  let position = 0;
  for (const match of line.matchAll(/^#(SBATCH|YBATCH|PBS)/.test(line) ? DIRECTIVE : COMMAND)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(line.slice(position, match.index), span(match[0], kind));
    position = match.index + match[0].length;
  }
  return [...parts, line.slice(position)];
}

export class Editor {
  marks = {};

  constructor(textarea) {
    this.textarea = textarea;
    this.view = textarea.previousElementSibling;
    this.lineHeight = parseFloat(getComputedStyle(textarea).lineHeight);
    textarea.parentElement.classList.add("coloured");
    for (const name of ["input", "scroll"]) textarea.addEventListener(name, () => this.draw());
    new ResizeObserver(() => this.draw()).observe(textarea);
  }

  get text() {
    return this.textarea.value;
  }

  // Replaces only the part that differs, which keeps the caret in its place, and brings that part into view.
  set text(text) {
    const old = this.text;
    if (text === old) return;
    let start = 0;
    while (start < old.length && old[start] === text[start]) start++;
    let tail = 0;
    while (tail < Math.min(old.length, text.length) - start && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    this.textarea.setRangeText(text.slice(start, text.length - tail), start, old.length - tail, "preserve");
    if (document.activeElement !== this.textarea) this.reveal(old.slice(0, start).split("\n").length);
    this.draw();
  }

  reveal(line) {
    const { scrollTop, clientHeight } = this.textarea;
    const top = (line - 1) * this.lineHeight;
    if (top < scrollTop || top > scrollTop + clientHeight - 3 * this.lineHeight) this.textarea.scrollTop = top - 2 * this.lineHeight;
  }

  goTo(line) {
    const start = this.text.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.textarea.focus();
    this.textarea.setSelectionRange(start, start);
    this.reveal(line);
  }

  draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.textarea;
    const first = Math.max(Math.floor(scrollTop / this.lineHeight) - 1, 0);
    const lines = this.text.split("\n").slice(first, first + Math.ceil(clientHeight / this.lineHeight) + 2);
    const rows = lines.map((line, index) => {
      const row = document.createElement("div");
      row.dataset.number = first + index + 1;
      row.className = this.marks[row.dataset.number] ?? "";
      row.append(span("", "code"));
      row.firstChild.append(...colour(line));
      return row;
    });
    this.view.replaceChildren(...rows);
    this.view.style.setProperty("--top", `${first * this.lineHeight - scrollTop}px`);
    this.view.style.setProperty("--left", `${-scrollLeft}px`);
  }
}
