// Draws a PDF's pages on canvases. Its scripts, forms and links are never loaded, as they are by a browser's own viewer.
import { GlobalWorkerOptions, getDocument } from "../libraries/pdf.js";

const MAX_PAGES = 1000;
const MAX_PIXELS = 4096 * 4096;
const holder = document.getElementById("pdf");
const library = (name) => new URL(`../libraries/${name}`, import.meta.url).href;
const notice = (name) => holder.querySelector(`[data-says=${name}]`);

async function draw(pdf, canvas) {
  const page = await pdf.getPage(canvas.number);
  const { width, height } = page.getViewport({ scale: 1 });
  const scale = Math.min((canvas.clientWidth * Math.max(devicePixelRatio, 1.5)) / width, Math.sqrt(MAX_PIXELS / width / height));
  const viewport = page.getViewport({ scale });
  Object.assign(canvas, { width: viewport.width, height: viewport.height }).style.aspectRatio = width / height;
  await page.render({ canvas, viewport }).promise;
  // For a screen reader.
  canvas.textContent = (await page.getTextContent()).items.map((item) => item.str).join(" ");
  page.cleanup();
}

// Only the pages near the window hold their pixels. Each page's work waits for its last.
function watch(pdf, changes) {
  for (const { target: canvas, isIntersecting } of changes) {
    canvas.isNear = isIntersecting;
    canvas.work = (canvas.work ?? Promise.resolve())
      .then(() => (canvas.isNear ? draw(pdf, canvas) : (canvas.width = 0)))
      .catch(() => (notice("failed").hidden = false));
  }
}

async function show() {
  GlobalWorkerOptions.workerSrc = library("pdf-worker.js");
  const pdf = await getDocument({
    url: holder.dataset.url,
    disableRange: true,
    useWasm: false,
    maxImageSize: 8 * MAX_PIXELS,
    cMapUrl: library("pdf/"),
    standardFontDataUrl: library("pdf/"),
    wasmUrl: library("pdf/"),
  }).promise;
  const { width, height } = (await pdf.getPage(1)).getViewport({ scale: 1 });
  const observer = new IntersectionObserver((changes) => watch(pdf, changes), { rootMargin: "100%" });
  for (let number = 1; number <= Math.min(pdf.numPages, MAX_PAGES); number++) {
    const canvas = Object.assign(document.createElement("canvas"), { number, width: 0 });
    canvas.style.aspectRatio = width / height;
    observer.observe(holder.appendChild(canvas));
  }
  notice("more").hidden = pdf.numPages <= MAX_PAGES;
}

await show().catch((error) => (notice(error.name === "PasswordException" ? "password" : "failed").hidden = false));
notice("loading").hidden = true;
