// Uploads, one file at a time and with their progress, and a guard against leaving unsaved text.
const MAX_TEXT_BYTES = 1024 * 1024;
const panel = document.getElementById("uploads");
const editing = document.getElementById("editing");
let isBusy = editing?.hasAttribute("data-unsaved");
let request = null;
let batch = [];

// Gives null for success, or else the refusal. Only XMLHttpRequest tells how much of a body has gone.
function send(body, query, onProgress) {
  return new Promise((resolve) => {
    request = new XMLHttpRequest();
    request.open("POST", `${panel.dataset.url}&${new URLSearchParams(query)}`);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRFToken", document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "");
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onloadend = () => resolve(request.status === 204 ? null : (request.response ?? { detail: panel.dataset.broken }));
    request.send(body);
  });
}

async function upload(files) {
  const [label, bar, errors, stop, show] = ["[role=status]", "progress", "ul", "button", "a"].map((part) => panel.querySelector(part));
  let done = 0;
  let replaces = null;
  let isStopped = false;
  stop.onclick = () => {
    isStopped = true;
    request?.abort();
  };
  [panel.hidden, stop.hidden, show.hidden, isBusy] = [false, false, true, true];
  errors.replaceChildren();

  async function one(file, name) {
    if (file.size > Number(panel.dataset.most)) return { detail: panel.dataset.tooLarge };
    // Asked first with no body, since a browser cannot hear a refusal until it has sent all of a large one.
    const obstacle = await send(new Blob(), { name, check: "" }, () => {});
    if (obstacle?.code === "exists") replaces ??= confirm(`${obstacle.detail} ${panel.dataset.replace}`);
    if (obstacle && !(obstacle.code === "exists" && replaces)) return obstacle;
    return send(file, obstacle ? { name, replace: "" } : { name }, (loaded) => (bar.value = done + loaded));
  }

  for (const [index, file] of files.entries()) {
    const name = file.webkitRelativePath || file.name;
    bar.max = files.reduce((sum, { size }) => sum + size, 1);
    label.textContent = `${index + 1} / ${files.length}: ${name}`;
    const refusal = await one(file, name);
    if (isStopped) break;
    if (refusal) errors.append(Object.assign(document.createElement("li"), { textContent: `${name}: ${refusal.detail}` }));
    bar.value = done += file.size;
  }
  [stop.hidden, show.hidden, isBusy] = [true, false, false];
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

editing?.addEventListener("input", ({ target }) => {
  isBusy = true;
  target.setCustomValidity(new Blob([target.value]).size > MAX_TEXT_BYTES ? target.dataset.tooLarge : "");
});
editing?.addEventListener("submit", () => (isBusy = false));
addEventListener("beforeunload", (event) => isBusy && event.preventDefault());
