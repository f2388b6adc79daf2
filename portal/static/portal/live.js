// Parts of a page that refresh themselves, without taking the reader's focus, selection or place.
{
  const FOCUSABLE = "a, button, input, select, textarea, [tabindex]";
  const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  const relative = new Intl.RelativeTimeFormat(document.documentElement.lang);
  const places = new Map();
  let focus = null;
  let ticked = new Set();
  let pressing = false;

  // Counted from the server's figure, so that a wrong clock on this computer does not matter.
  function showAges() {
    for (const time of document.querySelectorAll("time[data-age]")) {
      time.seenAt ??= Date.now();
      const age = Math.max(Number(time.dataset.age) + (Date.now() - time.seenAt) / 1000, 0);
      const [unit, size] = UNITS.find(([, size]) => age >= size) ?? UNITS.at(-1);
      const text = relative.format(-Math.floor(age / size), unit);
      if (time.textContent !== text && !isSelected(time)) time.textContent = text;
    }
  }

  function isSelected(element) {
    const selection = getSelection();
    return !selection.isCollapsed && selection.containsNode(element, true);
  }

  // A link or button is known again by what it leads to, not by its place, which may now be another's.
  const identity = (element) => [element.tagName, element.id, element.getAttribute("href"), element.name, element.value].join();

  function remember(region) {
    const active = document.activeElement;
    focus = region.contains(active) ? { region: region.id, identity: identity(active) } : null;
    ticked = new Set([...region.querySelectorAll(":checked")].map(identity));
    for (const box of region.querySelectorAll("[data-keep-scroll]")) {
      const atEnd = box.scrollTop + box.clientHeight >= box.scrollHeight - 4;
      places.set(box.id, { left: box.scrollLeft, top: box.scrollTop, atEnd });
    }
  }

  function restore(region) {
    for (const box of region.querySelectorAll("[form][type=checkbox]")) box.checked = ticked.has(identity(box));
    for (const box of region.querySelectorAll("[data-keep-scroll]")) {
      const place = places.get(box.id) ?? { left: 0, top: 0, atEnd: true };
      box.scrollTo(place.left, box.dataset.keepScroll === "end" && place.atEnd ? box.scrollHeight : place.top);
    }
    // A part that is swapped beside the region, such as the age, comes through here too.
    if (focus?.region !== region.id) return;
    if (!region.contains(document.activeElement)) {
      [...region.querySelectorAll(FOCUSABLE)].find((element) => identity(element) === focus.identity)?.focus({ preventScroll: true });
    }
    focus = null;
  }

  addEventListener("pointerdown", () => (pressing = true));
  for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => (pressing = false));

  document.addEventListener("htmx:beforeRequest", (event) => {
    if (document.hidden && event.target.matches("[data-live]")) event.preventDefault();
  });

  // A part that has a tag is answered with 304 while it is still true, and only the age of its data is sent.
  document.addEventListener("htmx:configRequest", (event) => {
    if (event.target.dataset.tag) event.detail.headers["If-None-Match"] = event.target.dataset.tag;
  });

  // 0 is no answer at all, and a proxy answers for a portal that is down with 502 or 504.
  document.addEventListener("htmx:afterRequest", (event) => {
    if (!event.detail.requestConfig.elt.matches("[data-live]")) return;
    document.getElementById("unanswered").hidden = ![0, 502, 504].includes(event.detail.xhr.status);
  });

  document.addEventListener("unchanged", (event) => {
    document.getElementById("age").innerHTML = event.detail.age;
    showAges();
  });

  document.addEventListener("htmx:beforeSwap", (event) => {
    const { target, xhr, requestConfig } = event.detail;
    const redirected = new URL(xhr.responseURL).pathname !== new URL(requestConfig.path, location).pathname;
    if (redirected) {
      // The session has ended. A page with a form is left alone, so that nothing typed is lost.
      event.preventDefault();
      if (target.matches("[data-live]")) location.reload();
    } else if (xhr.status === 304) {
      event.preventDefault();
    } else if (target.matches("[data-live]")) {
      // A button replaced between press and release would lose the click, and a form its question or its spinner.
      if (pressing || isSelected(target) || document.querySelector("dialog[open], form[data-sending]")) event.preventDefault();
      else remember(target);
    }
  });

  document.addEventListener("htmx:afterSwap", (event) => {
    restore(event.target);
    showAges();
  });

  showAges();
  setInterval(showAges, 1000);
}
