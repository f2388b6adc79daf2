// A page that is left takes its uploads with it. So while there are some, other pages of Files are fetched into this one.

const isOfFiles = (url) => url.origin === location.origin && url.pathname.startsWith("/files/");
const isDownload = (url) => url.pathname.startsWith("/files/download");
const addressesIn = (page, selector) => [...page.querySelectorAll(selector)].map((part) => part.getAttribute("src") ?? part.getAttribute("href"));

export class Stay {
  #latest = 0;
  #shown = location.pathname + location.search;

  // `isNeeded` says whether leaving would lose anything.
  constructor(panel, isNeeded) {
    this.panel = panel;
    addEventListener("click", (event) => isNeeded() && this.#onClick(event));
    addEventListener("submit", (event) => isNeeded() && this.#onSubmit(event));
    addEventListener("beforeunload", (event) => isNeeded() && event.preventDefault());
    addEventListener("popstate", () => {
      if (this.#shown === location.pathname + location.search) return;
      if (isNeeded()) this.#show(location.href, {}, "replaceState");
      else location.reload();
    });
  }

  // Shows the folder as it is now, unless the person is in the middle of something there.
  refresh() {
    const main = document.getElementById("content");
    const isTyped = (field) => field.value !== field.defaultValue;
    const isInUse = () => document.querySelector("dialog[open], .menu[open], td :checked") || [...main.querySelectorAll("input:not([type]), input[type=search], input[type=text]")].some(isTyped);
    return this.#show(location.href, {}, null, isInUse);
  }

  #onClick(event) {
    const link = event.target.closest("a[href]");
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || link.target || link.hash) return;
    const url = new URL(link.href);
    if (!isOfFiles(url)) return;
    event.preventDefault();
    if (isDownload(url)) open(url);
    else this.#show(url, {}, "pushState");
  }

  #onSubmit(event) {
    const { target: form, submitter } = event;
    const url = new URL(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location);
    const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method") ?? "get";
    if (event.defaultPrevented || method === "dialog" || !isOfFiles(url)) return;
    if (isDownload(url)) return (submitter ?? form).setAttribute(submitter ? "formtarget" : "target", "_blank");
    event.preventDefault();
    const fields = new URLSearchParams(new FormData(form, submitter));
    if (method === "get") url.search = fields;
    this.#show(url, method === "get" ? {} : { method: "POST", body: fields }, "pushState");
  }

  async #show(url, options, record, isUnwanted = () => false) {
    const turn = record ? ++this.#latest : this.#latest;
    document.body.classList.toggle("fetching", Boolean(record));
    const response = await fetch(url, options).catch(() => null);
    document.body.classList.remove("fetching");
    document.getElementById("unanswered").hidden = Boolean(response);
    if (!response) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn !== this.#latest || isUnwanted() || (!record && !response.ok)) return;
    const hasAddress = !options.method || response.redirected;
    // The editor, for one, has scripts that expect a page of their own.
    const loaded = addressesIn(document, "script[src]");
    const needsATab = !page.getElementById("content") || addressesIn(page, "script[src]").some((script) => !loaded.includes(script));
    if (needsATab && hasAddress) return record && (open(response.url) ?? location.assign(response.url));
    if (record && hasAddress) history[record](null, "", response.url);
    this.#shown = location.pathname + location.search;
    this.#swap(page, record === "pushState");
  }

  #swap(page, isNew) {
    const [main, active] = [document.getElementById("content"), document.activeElement];
    const styles = addressesIn(document, "link[rel=stylesheet]");
    document.head.append(...[...page.querySelectorAll("link[rel=stylesheet]")].filter((link) => !styles.includes(link.getAttribute("href"))));
    document.title = page.title;
    main.replaceChildren(...page.getElementById("content").childNodes);
    const place = document.getElementById(this.panel.id);
    if (place) place.replaceWith(this.panel);
    else main.prepend(this.panel);
    htmx.process(main);
    main.dispatchEvent(new CustomEvent("htmx:afterSwap", { bubbles: true, detail: { target: main } }));
    if (this.panel.contains(active)) active.focus({ preventScroll: true });
    if (isNew) scrollTo(0, 0);
  }
}
