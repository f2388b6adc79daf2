// A terminal. gateway/terminals.py describes its messages.
import { FitAddon, Terminal, Unicode11Addon, WebLinksAddon } from "../libraries/xterm.js";
import { connected, keepConnected, note, screen } from "./connection.js";

const PIECE_BYTES = 32 * 1024;
const SILENCE = 40_000; // The gateway speaks every 15 seconds.
const COPY_WITHIN = 2000;
// xterm.js would scroll its own history with these. The history is tmux's.
const PAGE_KEYS = { PageUp: "\x1b[5;2~", PageDown: "\x1b[6;2~" };

const style = getComputedStyle(screen.parentElement);
const terminal = new Terminal({
  allowProposedApi: true,
  fontFamily: style.fontFamily,
  fontSize: 14,
  lineHeight: 1.15, // At 1, a row cuts off the underscores of DejaVu Sans Mono.
  macOptionClickForcesSelection: true,
  minimumContrastRatio: 4.5,
  scrollback: 10_000,
  theme: { background: style.backgroundColor, foreground: style.color },
});
const fit = new FitAddon();
let socket = null;
let releasedAt = -Infinity;

for (const addon of [fit, new Unicode11Addon(), new WebLinksAddon()]) terminal.loadAddon(addon);
terminal.unicode.activeVersion = "11";
Terminal.strings.promptLabel = screen.dataset.label;
terminal.open(screen);
fit.fit();
terminal.focus();
new ResizeObserver(() => fit.fit()).observe(screen);

function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(message);
}

function sendKeys(bytes) {
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) send(bytes.subarray(start, start + PIECE_BYTES));
}

function copy(text) {
  navigator.clipboard?.writeText(text).then(() => note("copied"), () => {});
}

const bytesOf = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0));
const sendSize = () => send(JSON.stringify({ size: [terminal.cols, terminal.rows] }));

terminal.onData((text) => sendKeys(new TextEncoder().encode(text)));
terminal.onBinary((text) => sendKeys(bytesOf(text)));
terminal.onResize(sendSize);

terminal.attachCustomKeyEventHandler((event) => {
  if (event.type !== "keydown" || !event.shiftKey) return true;
  if (event.key === "Escape") document.querySelector("main .actions :is(a, button)").focus();
  else if (event.key in PAGE_KEYS && terminal.buffer.active.type === "alternate") terminal.input(PAGE_KEYS[event.key]);
  else return true;
  return false;
});

screen.addEventListener("pointerup", () => {
  releasedAt = performance.now();
  if (terminal.hasSelection()) copy(terminal.getSelection());
});

// tmux asks what kind of terminal this is, and takes an answer that is five seconds late for typing.
for (const final of "cq") terminal.parser.registerCsiHandler({ prefix: ">", final }, () => true);

// tmux hands over what the mouse has selected. At any other time, a program's output may not touch the clipboard.
terminal.parser.registerOscHandler(52, (data) => {
  const encoded = data.split(";")[1] ?? "";
  if (performance.now() - releasedAt < COPY_WITHIN && /^[\w+/]+=*$/.test(encoded)) {
    copy(new TextDecoder().decode(bytesOf(atob(encoded))));
  }
  return true;
});

keepConnected(
  (opened, lose) => {
    let silence = setTimeout(lose, SILENCE);
    let isFirst = true;
    socket = opened;
    opened.addEventListener("open", sendSize);
    opened.addEventListener("message", ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(lose, SILENCE);
      if (typeof data === "string") return;
      if (isFirst) connected();
      isFirst = false;
      terminal.write(new Uint8Array(data), () => opened === socket && send(JSON.stringify({ shown: data.byteLength })));
    });
  },
  () => ({ columns: terminal.cols, rows: terminal.rows, paced: "" }),
);
