// Shows in the form what the server read from the script.

export class Fields {
  #shown = {};
  #choices = {};

  constructor(form) {
    this.form = form;
  }

  // A field is written only when its value in the script has changed, and never while it is the one being
  // typed in. So half a value, or a refused one, stays as it was typed.
  show({ values, choices, edited }, { except = [], afresh = false } = {}) {
    for (const [name, value] of Object.entries(values)) {
      const inputs = this.#inputs(name);
      const key = JSON.stringify(value);
      const rebuilt = inputs[0]?.options && this.#offer(inputs[0], choices[name], value);
      if ((rebuilt || afresh || key !== this.#shown[name]) && (rebuilt || !except.includes(name))) {
        for (const input of inputs) put(input, value);
        this.setError(name, "");
        if (!(name in this.#shown) || afresh) openIfUsed(inputs[0], value);
      }
      this.#shown[name] = key;
    }
    for (const block of this.form.querySelectorAll("[data-block]")) block.disabled = edited.includes(block.dataset.block);
  }

  // As FormData gave them: a box that is not ticked has none.
  retype(name, values) {
    for (const input of this.#inputs(name)) put(input, input.multiple ? values : (values[0] ?? ""));
  }

  setError(name, message) {
    const input = this.#inputs(name)[0];
    const field = input?.closest(".field");
    if (!field) return;
    field.querySelector(".errorlist")?.remove();
    input.ariaInvalid = message ? "true" : null;
    const described = [`${input.id}_helptext`, message && `${input.id}_error`].filter(Boolean);
    if (message) {
      const error = Object.assign(document.createElement("div"), { className: "errorlist", id: described[1], textContent: message });
      field.insertBefore(error, field.querySelector(".help"));
    }
    input.setAttribute("aria-describedby", described.filter((id) => document.getElementById(id)).join(" "));
  }

  #inputs(name) {
    return this.form.querySelectorAll(`[name="${CSS.escape(name)}"]`);
  }

  // What the script says is always among the choices, even if it is not one that is offered.
  #offer(select, choices, value) {
    if (!choices) return false;
    const extra = [value].flat().filter((own) => !choices.some(([choice]) => choice === own));
    const options = [...choices, ...extra.map((own) => [own, own])];
    const key = JSON.stringify(options);
    if (key === this.#choices[select.name]) return false;
    this.#choices[select.name] = key;
    select.replaceChildren(...options.map(([choice, label]) => new Option(label, choice)));
    return true;
  }
}

function put(input, value) {
  if (input.type === "checkbox") input.checked = Boolean(value);
  else if (input.type === "radio") input.checked = input.value === value;
  else if (input.multiple) for (const option of input.options) option.selected = value.includes(option.value);
  else input.value = value;
}

function openIfUsed(input, value) {
  const isUsed = input && !["account", "after", "join", "keep"].includes(input.name) && [value].flat().some(Boolean);
  if (isUsed) input.closest("details")?.setAttribute("open", "");
}
