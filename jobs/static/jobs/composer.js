// Keeps the form and the script in step. The server does all reading and patching; this sends it
// the script with what the person did, one request at a time, and never lets an answer undo typing.
import { Editor } from "./editor.js";
import { Fields } from "./fields.js";

const TYPING_PAUSE = 150;
const MAX_BYTES = 1024 * 1024;

const byId = (id) => document.getElementById(id);
const form = byId("composer");
const input = (name) => form.elements.namedItem(name);
const editor = new Editor(byId("script"));
const fields = new Fields(form);

const waiting = [];
const unsent = [];
const earlier = [];
let running = null;
let typingTimer = null;
let isOffline = false;
let isLeaving = false;
// While one field is being edited, each change is applied to the script as it was before the first.
// A directive that is emptied and typed again then keeps its place and its spelling.
let editing = null;

// What the server has not yet saved is kept in this tab, and so survives a reload or a lost session.
const unsavedKey = () => `draft-${input("draft").value}`;

function keepInTab() {
  history.replaceState(null, "", `?cluster=${form.dataset.cluster}&draft=${input("draft").value}`);
  if (editor.text.length <= 2 * MAX_BYTES) sessionStorage.setItem(unsavedKey(), editor.text);
}

function send(action, target = "", extra = {}) {
  const last = waiting.at(-1);
  if (!(last?.action === action && last.target === target && ["field", "block", "type"].includes(action))) {
    waiting.push({ action, target, ...extra });
  }
  form.ariaBusy = "true";
  running ??= drain();
}

async function drain() {
  while (waiting.length) {
    const request = waiting.shift();
    try {
      await exchange(request);
      isOffline = false;
      waiting.unshift(...unsent.splice(0));
    } catch {
      // The field shows a value that the script does not have yet, so it is sent again with the next that gets through.
      if (["field", "block"].includes(request.action)) unsent.push(request);
      isOffline = true;
    }
    byId("offline").hidden = !isOffline;
  }
  running = null;
  form.ariaBusy = null;
}

async function exchange(request) {
  const { action, target } = request;
  const before = editor.text;
  const continues = action === "field" && editing?.target === target && editing.result === before;
  const body = new FormData(form);
  body.set("script", continues ? editing.base : before);
  for (const [name, value] of Object.entries(request)) body.set(name, value);
  if (new Blob([before]).size > MAX_BYTES && !["upload", "open"].includes(action)) return refuseSize();

  const state = await (await fetch(form.dataset.edit, { method: "POST", body, redirect: "error" })).json();
  if (editor.text !== before) {
    // The person typed meanwhile. Do it again on what they have now; mere reading is already on its way.
    if (action !== "type") waiting.unshift(request);
    return;
  }
  if (action === "field" && state.errors[target]) {
    // The answer is about the script before this field was touched, so only its message is shown.
    return fields.setError(target, state.errors[target]);
  }
  const isReplaced = state.draft !== input("draft").value;
  if (state.script !== before && !continues) earlier.push(before);
  editing = action === "field" ? { target, base: continues ? editing.base : before, result: state.script } : null;
  editor.text = state.script;
  if (isReplaced) for (const name of ["draft", "script_name", "folder"]) input(name).value = state[name];
  if (action !== "show") keepInTab();
  if (!state.errors.script) sessionStorage.removeItem(unsavedKey());
  show(state, namesEditedBy(request), isReplaced || action.endsWith("component") || action === "show");
}

function namesEditedBy({ action, target }) {
  if (action !== "block") return action === "field" ? [target] : [];
  return [...form.querySelector(`[data-block="${target}"]`).elements].map((element) => element.name);
}

function show(state, own, afresh) {
  const stillToSend = [...waiting, ...unsent].flatMap(namesEditedBy);
  fields.show(state, { except: [...own, ...stillToSend], afresh });
  for (const name of [...own, "folder"]) fields.setError(name, state.errors[name] ?? "");
  if (state.report !== undefined) byId("report").innerHTML = state.report;
  editor.marks = state.marks;
  editor.draw();
  byId("undo").disabled = !earlier.length;
  showComponents(state);
}

function showComponents({ component, components }) {
  input("component").value = component;
  byId("component-bar").hidden = components < 2;
  form.querySelector("[data-action=remove-component]").hidden = component === 0;
  const tabs = byId("component-tabs");
  while (tabs.children.length > components) tabs.lastChild.remove();
  while (tabs.children.length < components) {
    const value = tabs.children.length;
    const textContent = `${form.dataset.componentLabel} ${value + 1}`;
    tabs.append(Object.assign(document.createElement("button"), { type: "button", value, textContent }));
  }
  [...tabs.children].forEach((tab, index) => (tab.ariaPressed = index === component));
}

function refuseSize() {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: form.dataset.tooLarge });
  byId("report").replaceChildren(notice);
}

async function settled() {
  if (typingTimer || isOffline) typed();
  await running;
}

function typed() {
  clearTimeout(typingTimer);
  typingTimer = null;
  send("type");
}

form.addEventListener("input", (event) => {
  const { target } = event;
  const block = target.closest("[data-block]");
  if (target.dataset.append) {
    appendPicked(target, event);
  } else if (block) {
    send("block", block.dataset.block);
  } else if (target.closest("[data-directives]")) {
    send("field", target.name);
  } else if (event.inputType === "insertFromPaste" && target === editor.textarea) {
    keepInTab();
    send("paste", target.dataset.pasted);
  } else if (!target.closest("#save-template")) {
    keepInTab();
    clearTimeout(typingTimer);
    typingTimer = setTimeout(typed, TYPING_PAUSE);
  }
});

// A pick from the list arrives as a whole value; typing arrives a key at a time, and may pass through a shorter name.
function appendPicked(picker, event) {
  const isListed = [...picker.list.options].some((option) => option.value === picker.value);
  if (!isListed || (event.data?.length === 1 && event.type === "input")) return;
  const names = byId(picker.dataset.append);
  names.value = `${names.value} ${picker.value}`.trim();
  picker.value = "";
  send("block", picker.closest("[data-block]").dataset.block);
}

editor.textarea.addEventListener("paste", ({ target }) => {
  target.dataset.pasted = target.selectionEnd - target.selectionStart === target.value.length ? "whole" : "part";
});

byId("upload").addEventListener("change", ({ target }) => {
  const [upload] = target.files;
  if (upload?.size > MAX_BYTES) refuseSize();
  else if (upload) send("upload", "", { upload });
  target.value = "";
});

document.addEventListener("click", async (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  const button = event.target.closest("button");
  if (!button) return;
  const { action, line, folder, partition, valueFrom, close } = button.dataset;
  if (action) send(action, valueFrom ? byId(valueFrom).value : button.value);
  if (line) editor.goTo(Number(line));
  if (folder) {
    input("folder").value = folder;
    typed();
  }
  if (partition) {
    input("partition").value = partition;
    send("field", "partition");
  }
  if (close) byId(close).replaceChildren();
  if (button.id === "undo") {
    await settled();
    editor.text = earlier.pop() ?? editor.text;
    send("type");
  } else if (button.id === "download") {
    await settled();
    form.requestSubmit(byId("download-form"));
  } else if (button.parentElement.id === "component-tabs") {
    await settled();
    input("component").value = button.value;
    send("show");
  }
});

// Enter in a field must not submit a job.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  if (event.target.dataset.append) appendPicked(event.target, event);
});

form.addEventListener("submit", async (event) => {
  if (isLeaving || event.submitter?.id === "download-form") return;
  event.preventDefault();
  const name = event.submitter?.name;
  await settled();
  if (isOffline) return;
  // A refused value is not in the script, though its field makes it seem so.
  const refused = form.querySelector("[aria-invalid=true]");
  if (refused) {
    refused.closest("details")?.setAttribute("open", "");
    return refused.focus();
  }
  if (new Blob([editor.text]).size > MAX_BYTES) return refuseSize();
  keepInTab();
  if (name) form.append(Object.assign(document.createElement("input"), { type: "hidden", name }));
  isLeaving = true;
  form.submit();
});

const wanted = new URLSearchParams(location.search).get("draft");
const unsaved = wanted && sessionStorage.getItem(`draft-${wanted}`);
show(JSON.parse(byId("composer-state").textContent), [], true);
if (unsaved !== null && unsaved !== editor.text) {
  input("draft").value = wanted;
  editor.text = unsaved;
  send("type");
}
addEventListener("pageshow", (event) => event.persisted && location.reload());
