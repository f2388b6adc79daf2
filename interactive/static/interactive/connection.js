// Keeps a terminal's or a desktop's WebSocket connected, and says how it stands.
const LONGEST_PAUSE = 15_000;
const NOTE_SHOWN_FOR = 1500;

export const screen = document.getElementById("screen");
const status = document.getElementById("connection");
const troubles = JSON.parse(document.getElementById("troubles").textContent);
let failures = 0;
let trouble = "";
let waiting = null;

function say(words) {
  status.textContent = words;
  status.hidden = !words;
  status.classList.toggle("warning", Boolean(trouble));
}

export function note(name) {
  if (!status.hidden) return;
  say(status.dataset[name]);
  setTimeout(() => status.textContent === status.dataset[name] && say(""), NOTE_SHOWN_FOR);
}

export function connected() {
  [failures, trouble] = [0, ""];
  say("");
}

// `open` is given a new socket each time, and a function with which to give that socket up.
export function keepConnected(open, query = () => ({})) {
  function connect() {
    clearTimeout(waiting);
    waiting = null;
    if (document.querySelector("[data-ended]")) return;
    const address = new URL(`${screen.dataset.stream}?${new URLSearchParams(query())}`, location);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = new WebSocket(address);
    socket.binaryType = "arraybuffer";
    let isLost = false;

    function lose() {
      if (isLost) return;
      isLost = true;
      socket.close();
      say(trouble || status.dataset.lost);
      refreshPage();
      waiting = setTimeout(connect, Math.min(500 * 2 ** failures++, LONGEST_PAUSE));
    }

    socket.addEventListener("close", lose);
    socket.addEventListener("message", (event) => {
      if (typeof event.data !== "string") return;
      const message = JSON.parse(event.data);
      if (message.trouble) trouble = `${troubles[message.trouble]} ${message.detail}`;
    });
    open(socket, lose);
  }

  addEventListener("online", () => waiting && connect());
  connect();
}

// The page knows why: the shell or the job has ended, or its reader is signed out.
function refreshPage() {
  const live = document.querySelector("[data-live]");
  if (!live || !navigator.onLine) return;
  htmx.ajax("GET", location.href, { source: live, target: live, select: "#live", swap: "outerHTML" }).catch(() => {});
}
