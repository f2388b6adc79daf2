// Small helps for forms. Every form also works without them.
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.querySelector("[aria-invalid=true]")?.focus();
