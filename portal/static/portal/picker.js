// Makes a field of usernames into a combobox. That field stays, hidden, and is what the form sends.
const PAUSE_MS = 150;
const SEPARATORS = /[\s,;]+/;

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const namesIn = (text) => text.split(SEPARATORS).filter(Boolean);

class PersonPicker extends HTMLElement {
  connectedCallback() {
    if (this.field) return;
    this.field = this.querySelector("input");
    this.several = "several" in this.dataset;
    this.names = new Map([...this.querySelectorAll("data")].map((known) => [known.value, known.textContent]));
    this.offered = [];
    this.build();
    this.listen();
    this.readField();
  }

  build() {
    const { field } = this;
    const hadFocus = document.activeElement === field;
    this.box = field.cloneNode();
    this.box.removeAttribute("name");
    this.box.removeAttribute("value");
    this.box.autocomplete = "off"; // Not on the field, which the browser then would not fill again after Back.
    this.box.placeholder = this.dataset.hint;
    this.list = make("div", { role: "listbox", id: `${field.id}_offers`, "aria-label": this.dataset.list });
    const roles = { role: "combobox", "aria-autocomplete": "list", "aria-controls": this.list.id, "aria-expanded": "false" };
    for (const [name, value] of Object.entries(roles)) this.box.setAttribute(name, value);
    this.note = make("p", { role: "status" });
    this.offers = make("div", { class: "offers", hidden: "" }, this.list, this.note);
    this.chips = make("ul", { class: "chosen" });
    this.isRequired = field.required;
    for (const name of ["id", "required", "aria-invalid"]) field.removeAttribute(name);
    field.hidden = true;
    this.prepend(this.box, make("div", { class: "anchor" }, this.offers), this.chips);
    if (hadFocus) this.box.focus();
  }

  listen() {
    // Something else may fill the field, such as the return of a form after signing in again.
    this.field.addEventListener("input", () => this.readField());
    this.field.addEventListener("change", () => this.readField());
    addEventListener("pageshow", () => this.field.value !== this.written && this.readField());
    this.box.addEventListener("focus", () => !this.several && this.chosen.length && this.box.select());
    this.box.addEventListener("input", (event) => this.typed(event));
    this.box.addEventListener("keydown", (event) => this.pressed(event));
    this.box.addEventListener("click", () => this.search());
    this.box.addEventListener("blur", () => this.close());
    this.offers.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
  }

  async readField() {
    const text = this.field.value;
    const isKnown = this.several || this.names.has(text);
    this.chosen = isKnown ? namesIn(text) : [];
    this.show(isKnown ? "" : text);
    const unnamed = namesIn(text).filter((name) => !this.names.has(name));
    if (!unnamed.length) return;
    const sent = this.field.value;
    const { people } = await this.ask({ chosen: unnamed.slice(0, 40).join(" ") });
    for (const person of people) this.names.set(person.username, person.name);
    if (!people.length || this.field.value !== sent) return;
    if (!this.several && this.names.has(text)) this.choose(text);
    else this.show(this.box.value);
  }

  // One person's name stands in the box itself. Several are listed under it.
  show(text) {
    this.box.value = this.several || !this.chosen.length ? text : this.labelOf(this.chosen[0]);
    if (this.several) this.chips.replaceChildren(...this.chosen.map((name) => this.chip(name)));
    this.writeField();
  }

  writeField() {
    const names = this.several ? [...this.chosen, this.box.value] : [this.chosen[0] ?? this.box.value];
    this.field.value = this.written = names.filter(Boolean).join(", ");
    this.box.required = this.isRequired && !this.chosen.length;
  }

  labelOf(username) {
    return this.names.has(username) ? `${this.names.get(username)} (${username})` : username;
  }

  chip(username) {
    const label = this.labelOf(username);
    const remove = make("button", { type: "button", "aria-label": `${this.dataset.remove}: ${label}` }, "×");
    remove.disabled = this.field.disabled;
    remove.addEventListener("click", () => {
      this.chosen = this.chosen.filter((name) => name !== username);
      this.show(this.box.value);
      this.box.focus();
    });
    return make("li", {}, label, remove);
  }

  choose(...usernames) {
    this.chosen = this.several ? [...new Set([...this.chosen, ...usernames])] : usernames;
    this.show("");
    this.close();
  }

  typed(event) {
    const text = this.box.value;
    const isList = /[,;]/.test(text) || (event.inputType === "insertFromPaste" && /@\S*\s+\S/.test(text));
    if (this.several && isList) return this.choose(...namesIn(text));
    if (!this.several) this.chosen = [];
    this.writeField();
    this.close(); // What is on offer was found for other text, and Enter must not choose it.
    this.timer = setTimeout(() => this.search(), PAUSE_MS);
  }

  pressed(event) {
    if (event.isComposing) return;
    const isOpen = !this.offers.hidden;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && isOpen) this.point((this.pointed + step + this.offered.length) % this.offered.length);
    else if (step) this.search();
    else if (event.key === "Enter" && this.offered[this.pointed]) this.choose(this.offered[this.pointed].username);
    else if (event.key === "Escape" && isOpen) this.close();
    else if (!(event.key === "Enter" && this.timer)) return; // While a search is under way, Enter sends no form.
    event.preventDefault();
  }

  async search() {
    const turn = (this.turn = {});
    const { people, note } = await this.ask({ q: !this.several && this.chosen.length ? "" : this.box.value.slice(0, 200) });
    if (turn !== this.turn) return;
    this.timer = null;
    this.offered = this.several ? people.filter((person) => !this.chosen.includes(person.username)) : people;
    this.list.replaceChildren(...this.offered.map((person, index) => this.option(person, index)));
    this.list.hidden = !this.offered.length;
    this.offers.hidden = !this.offered.length && !note;
    this.note.textContent = note;
    this.box.setAttribute("aria-expanded", this.offered.length > 0);
    // Enter takes the first match, unless a whole address was typed, which may be someone else's.
    const typed = this.box.value.trim().toLowerCase();
    const isAddress = /@.+\./.test(typed);
    this.point(isAddress ? this.offered.findIndex((person) => person.detail.toLowerCase() === typed) : 0);
  }

  async ask(parameters) {
    try {
      const answer = await fetch(`${this.dataset.url}&${new URLSearchParams(parameters)}`, { redirect: "error" });
      if (answer.ok) return await answer.json();
    } catch {
      // No network, or the sign-in has expired.
    }
    return { people: [], note: this.dataset.failed };
  }

  option(person, index) {
    this.names.set(person.username, person.name);
    const detail = make("small", {}, [person.username, person.detail].filter(Boolean).join(" · "));
    const option = make("div", { role: "option", id: `${this.list.id}_${index}` }, person.name, detail);
    option.addEventListener("click", () => this.choose(person.username));
    return option;
  }

  point(index) {
    this.pointed = index;
    const options = [...this.list.children];
    for (const option of options) option.setAttribute("aria-selected", option === options[index]);
    if (!options[index]) return this.box.removeAttribute("aria-activedescendant");
    this.box.setAttribute("aria-activedescendant", options[index].id);
    options[index].scrollIntoView({ block: "nearest" });
  }

  close() {
    clearTimeout(this.timer);
    this.timer = this.turn = null;
    this.offered = [];
    this.offers.hidden = true;
    this.box.setAttribute("aria-expanded", "false");
    this.box.removeAttribute("aria-activedescendant");
  }
}

customElements.define("person-picker", PersonPicker);
