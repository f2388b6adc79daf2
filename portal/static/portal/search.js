// The search box by keyboard: / or Ctrl-K enters it, the arrows move through what it found, and Escape leaves it.
{
  const finder = document.getElementById("finder");
  const [field, found] = [finder.elements.q, document.getElementById("found")];

  document.addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey;
    const isTyping = event.target.closest("input, select, textarea, [contenteditable]");
    if (event.defaultPrevented || !(hasModifier ? event.key === "k" : event.key === "/" && !isTyping)) return;
    event.preventDefault();
    field.focus();
    field.select();
  });

  finder.addEventListener("keydown", (event) => {
    const stops = [field, ...found.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !event.isComposing) {
      event.preventDefault();
      stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
    } else if (event.key === "Escape") {
      found.replaceChildren();
      field.focus();
    }
  });

  // The list shows while the focus is in the box, and Safari gives no focus to a link that is clicked.
  found.addEventListener("mousedown", (event) => event.preventDefault());
}
