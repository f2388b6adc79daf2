// Selecting a range of rows, and the dialogs that ask what to do with the selected ones.
const boxes = () => [...document.querySelectorAll('td [form="ticked"]')];
const selected = () => boxes().filter((box) => box.checked);
let lastClicked = null;

document.addEventListener("click", ({ target, shiftKey }) => {
  const all = boxes();
  if (all.includes(target)) {
    const ends = [all.indexOf(lastClicked), all.indexOf(target)].sort((a, b) => a - b);
    if (shiftKey && ends[0] >= 0) for (const box of all.slice(ends[0], ends[1] + 1)) box.checked = target.checked;
    lastClicked = target;
  }
  if (target.closest('[data-opens="pack"]')) {
    const [first, ...others] = selected();
    document.getElementById("pack-to").value = `${others.length ? "archive" : decodeURIComponent(first.value).replace(/\/$/, "")}.zip`;
  }
});

// Enter on a checkbox would press the first button of its form.
document.addEventListener("keydown", (event) => event.key === "Enter" && boxes().includes(event.target) && event.preventDefault());

// Each dialog has a form of its own, so that Enter in it does what the dialog is for.
document.addEventListener(
  "formdata",
  ({ target, formData }) => {
    if (target.matches("[data-takes-selection]")) for (const box of selected()) formData.append("entry", box.value);
  },
  true,
);

// The first listing comes by itself, and must not replace what the person has begun to type.
document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (target.id !== "destination" || !detail.requestConfig.elt.matches("button")) return;
  document.getElementById("send-to").value = target.dataset.place;
  target.querySelector(".subfolders button")?.focus();
});

// Another cluster has other folders, and can only be copied to.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "send-cluster") return;
  const [to, isHere] = [target.form.elements.to, target.selectedOptions[0].defaultSelected];
  to.value = isHere ? to.defaultValue : "~";
  target.form.querySelector("button[value=move]").hidden = !isHere;
  const query = new URLSearchParams({ cluster: target.value, path: to.value });
  htmx.ajax("GET", `${target.dataset.folders}?${query}`, { source: target, target: "#destination", swap: "outerHTML" });
});
