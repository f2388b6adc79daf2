// Uploads, one file at a time and with their progress.
import { csrfToken } from "../portal/csrf.js";
const panel = document.getElementById("uploads");
let isBusy = false;
let request = null;
let batch = [];

// Gives null for success, or else the refusal. Only XMLHttpRequest tells how much of a body has gone.
function send(body, query, onProgress) {
  return new Promise((resolve) => {
    request = new XMLHttpRequest();
    request.open("POST", `${panel.dataset.url}&${new URLSearchParams(query)}`);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onloadend = () => resolve(request.status === 204 ? null : (request.response ?? { detail: panel.dataset.broken }));
    request.send(body);
  });
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const nameOf = (file) => file.webkitRelativePath || file.name;

// Gives those of the clashes that the person agrees to replace.
async function ask(clashes) {
  if (clashes.length === 1) return (await askFirst(`${clashes[0].detail} ${panel.dataset.replace}`)) ? clashes : [];
  const form = document.getElementById("clashes");
  const boxes = clashes.map(() => make("input", { type: "checkbox" }));
  form.reset();
  form.querySelector(".names").replaceChildren();
  for (const [index, { file }] of clashes.entries()) {
    form.querySelector(".names").appendChild(make("label", { className: "check mono" })).append(boxes[index], nameOf(file));
  }
  form.elements.all.onchange = ({ target }) => boxes.forEach((box) => (box.checked = target.checked));
  form.hidden = false;
  form.elements.all.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(clashes.filter((_, index) => boxes[index].checked));
    };
  });
}

async function upload(files) {
  const [label, bar, errors, stop, show] = ["[role=status]", "progress", "ul", "#stop-upload", "a"].map((part) => panel.querySelector(part));
  const report = (file, words) => errors.append(make("li", { textContent: `${nameOf(file)}: ${words}` }));
  let [count, written, bytes, isStopped] = [0, 0, 0, false];
  stop.onclick = () => {
    isStopped = true;
    request?.abort();
  };
  [panel.hidden, bar.hidden, stop.hidden, show.hidden, isBusy] = [false, false, false, true, true];
  errors.replaceChildren();

  async function transfer(file, consent = {}) {
    if (isStopped) return report(file, panel.dataset.notSent);
    bar.max = files.reduce((sum, { size }) => sum + size, 1);
    label.textContent = `${++count} / ${files.length}: ${nameOf(file)}`;
    const refusal = await send(file, { name: nameOf(file), ...consent }, (loaded) => (bar.value = bytes + loaded));
    if (refusal) report(file, isStopped ? panel.dataset.stopped : refusal.detail);
    else written++;
    bar.value = bytes += file.size;
  }

  // Asked first with no body, since a browser cannot hear a refusal until it has sent all of a large one.
  async function obstacleTo(file) {
    if (file.size > Number(panel.dataset.most)) return { detail: panel.dataset.tooLarge };
    return isStopped ? null : send(new Blob(), { name: nameOf(file), check: "" }, () => {});
  }

  // The new files go first, so that one question at the end can name all the others.
  for (let next = 0; next < files.length; ) {
    const clashes = [];
    while (next < files.length) {
      const file = files[next++];
      const obstacle = await obstacleTo(file);
      if (!obstacle || isStopped) await transfer(file);
      else if (obstacle.stamp) clashes.push({ file, ...obstacle });
      else report(file, obstacle.detail);
    }
    stop.hidden = true;
    const agreed = new Set(clashes.length && !isStopped ? await ask(clashes) : []);
    stop.hidden = false;
    for (const clash of clashes) {
      if (agreed.has(clash)) await transfer(clash.file, { replace: "", stamp: clash.stamp });
      else report(clash.file, panel.dataset.kept);
    }
  }
  label.textContent = `${panel.dataset.finished} ${written} / ${files.length}`;
  [bar.hidden, stop.hidden, show.hidden, isBusy] = [true, true, false, false];
  if (!errors.children.length) show.click();
}

for (const input of document.querySelectorAll("[data-upload]")) {
  input.addEventListener("change", () => {
    // Files chosen during an upload join the end of it.
    if (isBusy) batch.push(...input.files);
    else upload((batch = [...input.files]));
    input.value = "";
  });
}

addEventListener("beforeunload", (event) => isBusy && event.preventDefault());
