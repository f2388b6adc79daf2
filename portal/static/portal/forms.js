// Small helps for forms. Every form also works without them.
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-fill]");
  if (!button) return;
  const field = document.getElementById(button.dataset.fill);
  field.value = button.value;
  field.focus();
  document.getElementById(button.dataset.close).replaceChildren();
});

document.querySelector("[aria-invalid=true]")?.focus();
