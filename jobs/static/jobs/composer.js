// The composer's page: turns what the person does into requests, and shows the answers.
import { advice, markProblems } from "../editor/advice.js";
import { Editor, create } from "../editor/editor.js";
import { Fields } from "./fields.js";
import { MAX_BYTES, Sync } from "./sync.js";

const byId = (id) => document.getElementById(id);
const form = byId("composer");
const editor = new Editor(byId("script"), advice(byId("script")));
const fields = new Fields(form);
const state = JSON.parse(byId("composer-state").textContent);
let timeLimit = state.values.time_seconds;

const view = {
  show(state, { own = [], except = [], afresh = true } = {}) {
    fields.show(state, { except, afresh });
    for (const name of [...own, "folder"]) fields.setError(name, state.errors[name] ?? "");
    for (const part of ["report", "landing", "review"]) if (part in state) byId(part).innerHTML = state[part];
    // The time limit can decide which nodes a job may have, and so which sizes are free.
    if (state.values.time_seconds !== timeLimit) form.querySelector(".sizes")?.dispatchEvent(new Event("retimed"));
    timeLimit = state.values.time_seconds;
    markProblems(editor, state.problems, (key) => sync.send("fix", key));
    showComponents(state);
  },
  retype: (name, values) => fields.retype(name, values),
  showOffline: (isOffline) => (byId("offline").hidden = !isOffline),
  refuseSize: () => byId("report").replaceChildren(create("p", { className: "notice error", textContent: form.dataset.tooLarge })),
};
const sync = new Sync(form, editor, view);

function showComponents({ component, components }) {
  form.elements.component.value = component;
  byId("component-bar").hidden = components < 2;
  form.querySelector("[data-action=remove-component]").hidden = component === 0;
  const tabs = byId("component-tabs");
  while (tabs.children.length > components) tabs.lastChild.remove();
  for (let value = tabs.children.length; value < components; value++) {
    tabs.append(create("button", { type: "button", value, textContent: `${form.dataset.componentLabel} ${value + 1}` }));
  }
  [...tabs.children].forEach((tab, index) => (tab.ariaPressed = index === component));
}

// On a phone the script and its problems are far below the top of the page.
function showRefusal() {
  const refusal = document.querySelector("#review .notice.error, #composer [aria-invalid=true], #offline:not([hidden]), #report .notice.error");
  if (!refusal) return;
  refusal.closest("details")?.setAttribute("open", "");
  if (!refusal.matches("input, select, textarea")) refusal.tabIndex = -1;
  refusal.focus({ preventScroll: true });
  refusal.scrollIntoView({ block: "center" });
}

// A pick from the list arrives as a whole value; typing arrives a key at a time, and may pass through a shorter name.
function appendPicked(picker, event) {
  const isListed = [...picker.list.options].some((option) => option.value === picker.value);
  if (!isListed || event.data?.length === 1) return;
  const names = byId(picker.dataset.append);
  names.value = `${names.value} ${picker.value}`.trim();
  picker.value = "";
  sync.send("block", picker.closest("[data-block]").dataset.block);
}

editor.onEdit = (pasted) => (pasted ? sync.send("paste", pasted) : sync.typing());
editor.beforeStep = () => sync.settled();

form.addEventListener("input", (event) => {
  const { target } = event;
  const block = target.closest("[data-block]");
  if (target.dataset.append) appendPicked(target, event);
  else if (block) sync.send("block", block.dataset.block);
  else if (target.closest("[data-directives]")) sync.send("field", target.name);
  else if (target !== editor.textarea && !target.closest("#save-template")) sync.typing();
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || !target.matches("main input")) return;
  event.preventDefault(); // Enter in a field must not submit a job.
  if (target.dataset.append) appendPicked(target, event);
  document.querySelector(`[data-value-from="${target.id}"]`)?.click();
});

byId("upload").addEventListener("change", ({ target }) => {
  const [upload] = target.files;
  if (upload?.size > MAX_BYTES) view.refuseSize();
  else if (upload) sync.send("upload", "", { upload });
  target.value = "";
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  const { action, line, folder, partition, valueFrom, close, move } = button.dataset;
  if (action) sync.send(action, valueFrom ? byId(valueFrom).value : button.value);
  if (line) editor.goTo(Number(line));
  if (folder) {
    form.elements.folder.value = folder;
    sync.typing();
  }
  if (partition) {
    form.elements.partition.value = partition;
    sync.send("field", "partition");
  }
  if (close) byId(close).replaceChildren();
  if (move) {
    sync.send("type"); // Saves even a script that has not been touched.
    await sync.settled();
    if (!sync.isOffline && !sync.isTooLarge) location.search = new URLSearchParams({ cluster: move, move: form.elements.draft.value });
  } else if ("download" in button.dataset) {
    await sync.settled();
    form.requestSubmit(byId("download-form"));
  } else if (button.parentElement?.id === "component-tabs") {
    await sync.settled();
    form.elements.component.value = button.value;
    sync.send("show");
  }
});

form.addEventListener("submit", async (event) => {
  if (event.submitter?.id === "download-form") return;
  event.preventDefault();
  const name = event.submitter?.name;
  await sync.settled();
  // A refused value is not in the script, though its field makes it seem so.
  const refused = form.querySelector("[aria-invalid=true]");
  refused?.closest("details")?.setAttribute("open", "");
  refused?.focus();
  if (refused) return;
  if (sync.isOffline || sync.isTooLarge) return showRefusal();
  sync.keepInTab();
  if (name) form.append(create("input", { type: "hidden", name }));
  form.submit();
});

view.show(state);
// After a refused submission the page already has the script, and its report must not be replaced.
if (state.was_posted) showRefusal();
else sync.resume(new URLSearchParams(location.search).get("draft") ?? "");
// The checks count the variables of the login files, which are read after the page has loaded.
document.addEventListener("variables-changed", () => state.was_posted || sync.send("show"));

addEventListener("pageshow", (event) => event.persisted && location.reload());
