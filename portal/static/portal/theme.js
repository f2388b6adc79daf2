// Loaded before the page is drawn, so that a chosen theme does not flash.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "auto";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const current = root.dataset.theme === "auto" ? system : root.dataset.theme;
    const next = current === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "auto" : next;
    localStorage.setItem("theme", root.dataset.theme);
  });
}
