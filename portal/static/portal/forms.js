// Small helps for forms. Every form also works without them.
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.querySelector("[aria-invalid=true]")?.focus();

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.tickAll) return;
  for (const box of target.closest("table").querySelectorAll(`[name=${target.dataset.tickAll}]`)) box.checked = target.checked;
});
