// Tables: the labels that a row needs as a card on a phone, and the selection of rows.
{
  function labelCells() {
    for (const table of document.querySelectorAll(".table table:has(thead):not([data-labelled])")) {
      const titles = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".visually-hidden") ? "" : cell.textContent.trim()));
      for (const cell of table.querySelectorAll("td")) {
        cell.classList.toggle("blank", !cell.children.length && ["", "–"].includes(cell.textContent.trim()));
        if (titles[cell.cellIndex] && cell.colSpan === 1) cell.dataset.label = titles[cell.cellIndex];
      }
      table.dataset.labelled = "";
    }
  }

  function countSelected() {
    for (const bar of document.querySelectorAll("[data-selection]")) {
      const count = document.querySelectorAll(`td [form="${bar.getAttribute("id")}"]:checked`).length;
      bar.querySelector("[data-selected-count]").textContent = count;
      bar.toggleAttribute("data-has-rows", count > 0);
    }
  }

  function offerSelectAll() {
    for (const box of document.querySelectorAll("[data-tick-all]")) {
      box.disabled = !box.closest("table").querySelector(`[name=${box.dataset.tickAll}]`);
    }
  }

  function update() {
    labelCells();
    offerSelectAll();
    countSelected();
  }

  document.addEventListener("change", ({ target }) => {
    if (target.dataset.tickAll) {
      for (const box of target.closest("table").querySelectorAll(`[name=${target.dataset.tickAll}]`)) box.checked = target.checked;
    }
    countSelected();
  });

  // After live.js, which puts the ticks back.
  document.addEventListener("htmx:afterSwap", update);
  addEventListener("pageshow", update);
  update();
}
