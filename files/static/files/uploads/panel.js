// The panel of uploads: a row for each, with its progress, its questions and its problems.
import { chosen, dropped } from "./picking.js";
import { Stay } from "./staying.js";
import { Upload, forget } from "./upload.js";

const AT_ONCE = 3;
const SPEED_SECONDS = 8;
const MOST_LISTED = 50;

const panel = document.getElementById("uploads");
const site = JSON.parse(document.getElementById("upload-settings").textContent);
const rows = new Set();
const stay = new Stay(panel, () => [...rows].some((row) => row.isUnfinished));

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const say = (words, values) => words.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const inUnit = (number, unit, digits) => number.toLocaleString(document.documentElement.lang, { style: "unit", unit, maximumFractionDigits: digits });

// As the rest of the portal counts them.
function bytes(count) {
  const power = Math.min(Math.max(Math.floor(Math.log2(count || 1) / 10), 1), 4);
  return inUnit(count / 1024 ** power, ["kilobyte", "megabyte", "gigabyte", "terabyte"][power - 1], 1);
}

function duration(seconds) {
  if (seconds < 90) return inUnit(Math.ceil(seconds), "second", 0);
  return seconds < 5400 ? inUnit(seconds / 60, "minute", 0) : inUnit(seconds / 3600, "hour", 1);
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

class Row {
  #samples = [];

  constructor({ cluster, path, label, url }, items) {
    this.upload = new Upload(site, { cluster, path }, items);
    this.element = panel.querySelector("template").content.firstElementChild.cloneNode(true);
    this.parts = Object.fromEntries([...this.element.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    const tops = [...new Set(items.map(({ name }) => name.replace(/\/.*/s, "/")))];
    this.parts.title.textContent = tops.slice(0, 3).join(", ") + (tops.length > 3 ? ", …" : "");
    Object.assign(this.parts.folder, { textContent: label, href: url });
    this.parts.cancel.onclick = () => this.#cancel();
    this.parts.close.onclick = () => this.#close();
    this.parts.retry.onclick = () => this.#again(() => this.upload.retry());
    this.isQueued = true;
    panel.querySelector("ul").append(this.element);
  }

  get isUnfinished() {
    return !this.isCancelled && this.upload.items.some(({ state }) => state === "waiting" || state === "clash");
  }

  async run() {
    [this.isQueued, this.#samples] = [false, []];
    await this.upload.run();
    this.#listProblems();
    this.#askAboutClashes();
    advance();
    if (document.querySelector("[data-upload-to]")) stay.refresh();
  }

  draw() {
    const { upload, parts } = this;
    const isActive = !this.isCancelled && (upload.isRunning || this.isQueued);
    const counts = { done: upload.having("done").length, all: upload.items.length };
    Object.assign(parts.bar, { hidden: !isActive, max: upload.size || counts.all, value: upload.size ? upload.sent : counts.done });
    write(parts.figures, isActive && upload.isRunning ? this.#figures() : "");
    write(parts.status, say(this.#status(), { ...counts, trouble: upload.trouble }));
    parts.cancel.hidden = !this.isUnfinished;
    parts.close.hidden = this.isUnfinished;
    parts.retry.hidden = isActive || this.isCancelled || !(upload.trouble || upload.having("failed").length);
  }

  #status() {
    if (this.isCancelled) return site.words.cancelled;
    if (this.isQueued) return site.words.queued;
    if (this.upload.isRunning) return this.upload.trouble ? site.words.retrying : "";
    if (this.upload.trouble) return "{trouble}";
    return this.isUnfinished ? "" : site.words.finished;
  }

  #figures() {
    const [now, sent, size] = [performance.now() / 1000, this.upload.sent, this.upload.size];
    this.#samples = [...this.#samples.filter((old) => old.now > now - SPEED_SECONDS && old.sent <= sent), { now, sent }];
    const speed = (sent - this.#samples[0].sent) / (now - this.#samples[0].now);
    const amounts = { sent: bytes(sent), size: bytes(size) };
    if (!(speed > 0) || sent >= size) return say(site.words.amount, amounts);
    return say(site.words.figures, { ...amounts, speed: bytes(speed), left: duration((size - sent) / speed) });
  }

  #listProblems() {
    const lines = this.upload.having("failed").map(({ name, detail }) => `${name}: ${detail}`);
    const listed = lines.length > MOST_LISTED ? [...lines.slice(0, MOST_LISTED), "…"] : lines;
    this.parts.problems.replaceChildren(...listed.map((textContent) => make("li", { textContent })));
  }

  // The new files have gone first, so that one question can name all the others.
  #askAboutClashes() {
    const [form, clashes] = [this.parts.clashes, this.upload.having("clash")];
    form.hidden = this.isCancelled || !clashes.length;
    const boxes = clashes.map(() => make("input", { type: "checkbox" }));
    form.reset();
    this.parts.names.replaceChildren();
    clashes.forEach(({ name, agreed, detail }, index) => {
      this.parts.names.appendChild(make("label", { className: "check mono" })).append(boxes[index], name);
      // Whoever is asked a second time is told why.
      if (agreed) this.parts.names.append(make("p", { className: "notice warning", textContent: detail }));
    });
    form.elements.all.closest(".field").hidden = clashes.length === 1;
    form.elements.all.onchange = ({ target }) => boxes.forEach((box) => (box.checked = target.checked));
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#again(() => this.upload.decide(new Set(clashes.filter((_, index) => boxes[index].checked))));
    };
  }

  #again(prepare) {
    prepare();
    this.parts.problems.replaceChildren();
    [this.parts.clashes.hidden, this.isQueued] = [true, true];
    advance();
  }

  #cancel() {
    [this.parts.clashes.hidden, this.isCancelled, this.isQueued] = [true, true, false];
    this.upload.cancel();
    advance();
  }

  #close() {
    if (!this.isCancelled) this.upload.cancel();
    rows.delete(this);
    this.element.remove();
  }
}

function advance() {
  for (const row of rows) {
    if (row.isQueued && [...rows].filter(({ upload }) => upload.isRunning).length < AT_ONCE) row.run();
    row.draw();
  }
}

function add(place, items) {
  if (!items.length) return;
  const paths = new Set(items.map(({ name }) => `${place.path.replace(/\/$/, "")}/${name}`));
  for (const earlier of panel.querySelectorAll("[data-unfinished]")) {
    if (earlier.dataset.cluster === place.cluster && paths.has(`${earlier.dataset.path.replace(/\/$/, "")}/${earlier.dataset.name}`)) earlier.remove();
  }
  rows.add(new Row(place, items));
  advance();
}

// On the document, since the page around the panel is replaced.
const shownFolder = () => document.querySelector("[data-upload-to]")?.dataset;

document.addEventListener("change", ({ target }) => {
  const earlier = target.closest("[data-unfinished]");
  if (target.matches("[data-upload]")) add({ ...shownFolder() }, chosen(target));
  else if (earlier && target.files.length) {
    const isSame = target.files[0].size === Number(earlier.dataset.size);
    earlier.querySelector("[role=alert]").hidden = isSame;
    if (isSame) add({ ...earlier.dataset }, [{ name: earlier.dataset.name, file: target.files[0] }]);
  } else return;
  target.value = "";
});

panel.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-forgets]")) return;
  forget(target.dataset.forgets);
  target.closest("li").remove();
});

const bringsFiles = (event) => event.dataTransfer.types.includes("Files") && shownFolder();
const showDropping = (isShown) => document.body.classList.toggle("dropping", isShown);

document.addEventListener("dragover", (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  showDropping(true);
});
document.addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || showDropping(false));
document.addEventListener("drop", async (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  showDropping(false);
  add({ ...shownFolder() }, await dropped(event.dataTransfer));
});

setInterval(() => rows.forEach((row) => row.upload.isRunning && row.draw()), 500);
