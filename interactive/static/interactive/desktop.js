// A desktop, drawn by noVNC.
import RFB from "../libraries/novnc.js";
import { connected, keepConnected, screen } from "./connection.js";

const clipboard = document.getElementById("clipboard-text");
let desktop = null;

keepConnected((socket) => {
  // A text is the gateway's word of a trouble, and no part of the VNC protocol.
  socket.addEventListener("message", (event) => typeof event.data === "string" && event.stopImmediatePropagation());
  desktop = new RFB(screen, socket);
  desktop.background = "none";
  desktop.resizeSession = desktop.scaleViewport = true;
  desktop.addEventListener("connect", () => {
    connected();
    Object.assign(screen.querySelector("canvas"), { role: "application", ariaLabel: screen.dataset.label });
    desktop.focus();
  });
  desktop.addEventListener("clipboard", (event) => (clipboard.value = event.detail.text));
});

clipboard.addEventListener("input", () => desktop.clipboardPasteFrom(clipboard.value));
document.addEventListener("click", (event) => {
  if (event.target.closest("[data-full-screen]")) screen.parentElement.requestFullscreen().then(() => desktop.focus());
});
