// What was typed in a form comes back if the portal turned the form away unread, because the sign-in had expired.
// It is kept in this tab alone, and only for the person who typed it.
{
  const KEY = "unsent-form";
  const person = document.body.dataset.person;
  const here = location.pathname + location.search;
  const isKept = (field) => field.name && field.name !== "csrfmiddlewaretoken" && !field.matches("button, [type=password], [type=file]");
  const fieldsOf = (form) => [...form.elements].filter(isKept);
  const signature = (form) => [form.getAttribute("action"), ...new Set(fieldsOf(form).map((field) => field.name))].join();

  function save(form) {
    const values = [...new FormData(form)].filter(([name]) => fieldsOf(form).some((field) => field.name === name));
    const place = [...document.forms].filter((other) => signature(other) === signature(form)).indexOf(form);
    const isTyped = fieldsOf(form).some((field) => field.type !== "hidden");
    sessionStorage.removeItem(KEY);
    if (isTyped) sessionStorage.setItem(KEY, JSON.stringify({ person, here, signature: signature(form), place, values }));
  }

  function restore(unsent) {
    const form = [...document.forms].filter((other) => signature(other) === unsent.signature)[unsent.place];
    if (!form) return;
    const values = Map.groupBy(unsent.values, ([name]) => name);
    for (const field of fieldsOf(form)) {
      const sent = values.get(field.name) ?? [];
      const wasSent = (choice) => sent.some(([, value]) => value === choice.value);
      if (field.matches("[type=checkbox], [type=radio]")) field.checked = wasSent(field);
      else if (field.options) for (const option of field.options) option.selected = wasSent(option);
      else if (sent.length) field.value = sent.shift()[1];
      field.dispatchEvent(new Event("change", { bubbles: true }));
    }
    document.getElementById("restored").hidden = false;
    form.closest("details")?.setAttribute("open", "");
    form.closest("dialog")?.showModal();
  }

  addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (person && !defaultPrevented && form.getAttribute("method") === "post" && !form.matches("[data-keeps-itself]")) save(form);
  });

  const unsent = JSON.parse(sessionStorage.getItem(KEY));
  if (unsent && document.querySelector("[data-turned-away]")) {
    sessionStorage.setItem(KEY, JSON.stringify({ ...unsent, isTurnedAway: true }));
  } else if (unsent && (person || !unsent.isTurnedAway)) {
    sessionStorage.removeItem(KEY);
    if (unsent.isTurnedAway && unsent.person === person && unsent.here === here) restore(unsent);
  }
}
