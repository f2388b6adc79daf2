// Draws <portal-chart> with uPlot. The numbers come from its JSON, the colours from its legend, and the words from its table.
import uPlot from "../libraries/uplot.js";

const language = document.documentElement.lang;
const DAY = 86400;
const FIRST_DASHED = 4;
const NOWHERE = { left: -10, top: -10 };
const NO_MOUSE = { mousemove: () => null, mouseleave: () => null, mousedown: () => null, dblclick: () => null };
// A label needs so much space in pixels, and stands under every so many bars.
const PERIODS = {
  day: { format: { month: "short", day: "numeric" }, space: 70, steps: [1, 2, 3, 7, 14, 21, 28] },
  month: { format: { year: "numeric", month: "short" }, space: 95, steps: [1, 2, 3, 4, 6, 12, 24] },
  year: { format: { year: "numeric" }, space: 55, steps: [1, 2, 5, 10] },
};

// In the head, they outlast the fragments that htmx replaces.
function loadStyles(path) {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL(path, import.meta.url) });
  document.head.append(link);
  return new Promise((done) => (link.onload = link.onerror = done));
}

function element(name, ...content) {
  const made = document.createElement(name);
  made.append(...content);
  return made;
}

// Each series is drawn from 0 to its top, the tallest first, so that the next one covers its foot.
function bars({ period, times, series }, colours) {
  const { format, space, steps } = PERIODS[period];
  const dates = new Intl.DateTimeFormat(language, { ...format, timeZone: "UTC" });
  const places = [...times.keys()];
  const levels = places.map(() => 0);
  const tops = series.map((values) => values.map((value, place) => (value ? (levels[place] += value) : null)));
  const paths = uPlot.paths.bars({ size: [0.8, 48] });
  return {
    data: [places, ...tops.reverse()],
    series: colours.map((fill) => ({ fill, paths, width: 0, points: { show: false } })).reverse(),
    scale: { time: false, range: [-0.5, times.length - 0.5] },
    axis: {
      splits(plot) {
        const least = Math.ceil((times.length * space * uPlot.pxRatio) / Math.max(plot.bbox.width, 1));
        const step = steps.find((step) => step >= least) ?? least;
        // A label under the very first of many bars would be cut off at the left.
        const first = Math.floor(least / 4);
        return places.filter((place) => place % step === first);
      },
      values: (plot, ticks) => ticks.map((place) => dates.format(new Date(times[place]))),
    },
  };
}

// The bars of which a part is unknown get a hatched background, so that none looks empty or low.
function hatch(plot, places, colour) {
  const { ctx, bbox } = plot;
  const gap = 7 * uPlot.pxRatio;
  ctx.save();
  ctx.beginPath();
  for (const place of places) {
    const [left, right] = [place - 0.5, place + 0.5].map((edge) => plot.valToPos(edge, "x", true));
    ctx.rect(left, bbox.top, right - left, bbox.height);
  }
  ctx.clip();
  ctx.beginPath();
  for (let x = bbox.left - bbox.height; x < bbox.left + bbox.width; x += gap) {
    ctx.moveTo(x, bbox.top + bbox.height);
    ctx.lineTo(x + bbox.height, bbox.top);
  }
  Object.assign(ctx, { strokeStyle: colour, lineWidth: uPlot.pxRatio, globalAlpha: 0.4 }).stroke();
  ctx.restore();
}

function lines({ zone, times, series }, colours) {
  const timeZone = knownZone(zone);
  return {
    data: [times, ...series],
    series: colours.map((stroke, number) => ({
      stroke,
      width: 2,
      dash: number < FIRST_DASHED ? [] : [6 * uPlot.pxRatio, 4 * uPlot.pxRatio],
      points: { show: false, size: 5, fill: stroke, filter: () => lonePoints(series[number]) },
    })),
    scale: { time: true, range: [times[0], Math.max(times.at(-1), times[0] + 1)] },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), timeZone),
    axis: { space: 70, values: (plot, ticks, axis, space, step) => timeLabels(ticks, step, timeZone) },
  };
}

// A value between two gaps makes no line, so it gets a dot.
function lonePoints(values) {
  const isGap = (place) => (values[place] ?? null) === null;
  return [...values.keys()].filter((place) => !isGap(place) && isGap(place - 1) && isGap(place + 1));
}

// The server may know a zone that this browser does not.
function knownZone(timeZone) {
  try {
    return new Intl.DateTimeFormat(language, { timeZone }).resolvedOptions().timeZone;
  } catch {
    return "UTC";
  }
}

// A time has its date under it wherever the date changes.
function timeLabels(ticks, step, timeZone) {
  const write = (format) => {
    const writer = new Intl.DateTimeFormat(language, { ...format, timeZone });
    return ticks.map((seconds) => writer.format(seconds * 1000));
  };
  if (step >= 365 * DAY) return write(PERIODS.year.format);
  if (step >= 28 * DAY) return write({ year: "numeric", month: "numeric" });
  const dates = write(PERIODS.day.format);
  if (step >= DAY) return dates;
  const clocks = write({ hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined, hourCycle: "h23" });
  return clocks.map((clock, place) => {
    if (!Number.isInteger(ticks[place])) return null;
    return dates[place] === dates[place - 1] ? clock : `${clock}\n${dates[place]}`;
  });
}

function amountLabels(plot, ticks) {
  const notation = ticks.some((tick) => Math.abs(tick) >= 100000) ? "compact" : "standard";
  return ticks.map(new Intl.NumberFormat(language, { notation, maximumSignificantDigits: 4 }).format);
}

function amountRange(plot, least, most) {
  if (!least && !most) return [0, 1];
  return uPlot.rangeNum(Math.min(least, 0), Math.max(most, 0), 0.05, true);
}

function widthOf(labels, font) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = font;
  return Math.ceil(Math.max(0, ...labels.map((label) => ruler.measureText(label).width)));
}

// The charts whose table is open, so that a refresh does not close it.
const opened = new Set();

class PortalChart extends HTMLElement {
  connectedCallback() {
    this.box = this.querySelector(".chart-plot");
    this.table = this.querySelector("table");
    this.keys = [...this.querySelectorAll(".chart-legend .chart-key")];
    this.data = JSON.parse(this.querySelector("script[type='application/json']").textContent);
    this.names = [...this.table.tHead.rows[0].cells].slice(1).map((cell) => cell.textContent);
    const details = this.querySelector("details");
    if (opened.has(this.id)) details.open = true;
    details.ontoggle = () => (details.open ? opened.add(this.id) : opened.delete(this.id));
    for (const cell of this.table.querySelectorAll("td")) cell.dataset.label = this.names[cell.cellIndex - 1];
    // Not drawn at once: htmx has yet to remove the old chart, and measuring the page now would move the reader's place.
    this.sizes = new ResizeObserver(() => (this.plot ? this.plot.setSize(this.size) : this.draw()));
    this.sizes.observe(this.box);
  }

  disconnectedCallback() {
    this.sizes.disconnect();
    this.plot?.destroy();
    this.plot = null;
  }

  get size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  draw() {
    const style = getComputedStyle(this.box);
    const colours = this.keys.map((key) => getComputedStyle(key).color);
    const kind = this.data.period ? bars(this.data, colours) : lines(this.data, colours);
    const font = `12px ${style.fontFamily}`;
    const rule = { stroke: style.borderTopColor, width: 1 };
    const axis = { font, stroke: style.color, grid: rule, ticks: { ...rule, size: 4 }, gap: 4 };
    const options = {
      ...this.size,
      padding: [10, this.data.period === "month" ? 40 : 28, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false }, move: snapToTime, bind: NO_MOUSE },
      tzDate: kind.tzDate,
      scales: { x: kind.scale, y: { range: amountRange } },
      series: [{}, ...kind.series],
      axes: [
        { ...axis, ...kind.axis, grid: { show: false }, size: this.data.period ? 26 : 42 },
        { ...axis, values: amountLabels, size: (plot, labels) => Math.max(widthOf(labels ?? [], font) + 10, 32) },
      ],
      hooks: {
        drawAxes: [(plot) => hatch(plot, this.data.incomplete, style.color)],
        setCursor: [(plot) => this.showValues(plot)],
      },
    };
    this.plot?.destroy();
    this.pointed = Object.assign(element("div"), { className: "chart-pointed", hidden: true });
    this.box.replaceChildren(this.pointed);
    this.plot = new uPlot(options, kind.data, this.box);
    followPointer(this.plot);
  }

  showValues(plot) {
    const row = this.table.tBodies[0].rows[plot.cursor.idx ?? -1];
    this.pointed.hidden = !row;
    if (!row) return;
    const [time, ...values] = [...row.cells].map((cell) => cell.textContent);
    const unit = this.querySelector(".chart-unit").textContent;
    const amounts = values.map((value, number) => {
      const name = element("span", this.keys[number]?.cloneNode() ?? "", this.names[number]);
      return element("div", name, element("b", value));
    });
    this.pointed.replaceChildren(element("div", element("b", time), element("span", unit)), ...amounts);
    this.placeValues(plot.over.offsetLeft + plot.cursor.left);
  }

  // Beside the pointer. Where they would cover it, as on a phone, they go under the chart.
  placeValues(pointer) {
    const room = this.box.clientWidth;
    const width = this.pointed.offsetWidth;
    const beside = pointer < room / 2 ? pointer + 16 : pointer - 16 - width;
    const left = Math.max(Math.min(beside, room - width), 0);
    this.pointed.style.left = `${left}px`;
    this.pointed.classList.toggle("under", left !== beside);
  }
}

function snapToTime(plot, left, top) {
  if (left < 0) return [left, top];
  return [plot.valToPos(plot.data[0][plot.posToIdx(left)], "x"), top];
}

// uPlot itself follows only a mouse, and would take the values from a finger when an idle mouse is elsewhere.
function followPointer(plot) {
  for (const name of ["pointerdown", "pointermove"]) {
    plot.over.addEventListener(name, (event) => {
      const { left, top, width } = plot.over.getBoundingClientRect();
      plot.setCursor({ left: Math.min(Math.max(event.clientX - left, 0), width), top: event.clientY - top });
    });
  }
  plot.over.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") plot.setCursor(NOWHERE);
  });
}

const charts = () => [...document.querySelectorAll("portal-chart")].filter((chart) => chart.plot);

await Promise.all(["../libraries/uplot.css", "chart.css"].map(loadStyles));
customElements.define("portal-chart", PortalChart);

// A canvas keeps the colours that it was drawn in.
const drawAgain = () => charts().forEach((chart) => chart.draw());
new MutationObserver(drawAgain).observe(document.documentElement, { attributeFilter: ["data-theme"] });
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAgain);

// A finger never leaves a chart as a mouse does, so its values stay until something else is touched.
document.addEventListener("pointerdown", (event) => {
  for (const { plot } of charts()) {
    if (!plot.over.contains(event.target)) plot.setCursor(NOWHERE);
  }
});
