// A guard against leaving unsaved text.
const MAX_TEXT_BYTES = 1024 * 1024;
const editing = document.getElementById("editing");
let isUnsaved = editing.hasAttribute("data-unsaved");

// What was typed comes back after a reload, but not after the tab is closed.
editing.addEventListener("input", () => {
  const { value, defaultValue } = editing.elements.text;
  isUnsaved = value !== defaultValue || editing.hasAttribute("data-unsaved");
});
editing.addEventListener("submit", (event) => {
  const tooLarge = document.getElementById("too-large");
  tooLarge.hidden = new Blob([editing.elements.text.value]).size <= MAX_TEXT_BYTES;
  if (tooLarge.hidden) isUnsaved = false;
  else event.preventDefault();
});
document.getElementById("submitting")?.addEventListener("submit", (event) => {
  const { value, defaultValue } = editing.elements.text;
  // The field gives every line end as one character.
  document.getElementById("save-first").hidden = value === defaultValue.replaceAll(/\r\n?/g, "\n");
  if (!document.getElementById("save-first").hidden) event.preventDefault();
});
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
