// Dialogs, menus, the question before an action that cannot be undone, and toasts.
{
  const TOAST_SECONDS = 12;
  const box = document.getElementById("confirm");
  const answer = box.querySelector("[data-answer]");
  const usualAnswer = answer.textContent;
  let confirmed = null;

  // Resolves to whether the person agreed. Their answer has the words of the button that they pressed.
  window.askFirst = (question, button = null) => {
    box.querySelector("[data-question]").textContent = question;
    answer.textContent = button?.textContent.trim() || usualAnswer;
    answer.classList.toggle("danger", Boolean(button?.matches(".danger")));
    box.returnValue = "";
    box.showModal();
    return new Promise((resolve) => box.addEventListener("close", () => resolve(box.returnValue === "yes"), { once: true }));
  };

  // In the capturing phase, so that no other handler sees a form that is not yet confirmed.
  document.addEventListener(
    "submit",
    async (event) => {
      const { target: form, submitter } = event;
      const question = submitter?.dataset.confirm ?? form.dataset.confirm;
      if (!question || confirmed === form) return;
      event.preventDefault();
      event.stopPropagation();
      if (!(await askFirst(question, submitter))) return;
      confirmed = form;
      form.requestSubmit(submitter);
      confirmed = null;
    },
    true,
  );

  function close(menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }

  document.addEventListener("keydown", ({ key }) => key === "Escape" && document.querySelectorAll(".menu[open]").forEach(close));

  document.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-opens]");
    for (const menu of document.querySelectorAll(".menu[open]")) {
      if (!menu.contains(target)) menu.open = false;
      else if (menu.matches(".short") && target.closest("a, button")) close(menu);
    }
    if (opener) document.getElementById(opener.dataset.opens).showModal();
    target.closest("[data-closes]")?.closest("dialog").close();
    target.closest("[data-dismiss]")?.closest(".toast").remove();
  });

  const showRefused = () => document.querySelector("dialog:has(.errorlist, .notice.error)")?.showModal();
  document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "content" && showRefused());
  showRefused();

  // On a phone a toast is part of the page, which would jump if it went.
  for (const toast of document.querySelectorAll(".toasts .toast.success")) {
    setTimeout(() => getComputedStyle(toast.parentElement).position === "fixed" && toast.remove(), TOAST_SECONDS * 1000);
  }
}
