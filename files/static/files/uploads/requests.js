// Requests to the API, and the hashes that go with them.
import { csrfToken } from "../../portal/csrf.js";

// A network that has failed may say nothing for a quarter of an hour.
const STALL_SECONDS = 60;

// Trying again may get past this one. 0 is no answer at all.
export class Interruption extends Error {
  static STATUSES = [0, 429, 502, 503, 504];
}

// Gives the status and the fields of the answer. Only XMLHttpRequest tells how much of a body has gone.
export function ask(method, url, { query = {}, body = null, signal, onProgress = () => {} } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    let stall;
    const expectProgress = () => {
      clearTimeout(stall);
      stall = setTimeout(abort, STALL_SECONDS * 1000);
    };
    request.open(method, `${url}?${new URLSearchParams(query)}`);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", body instanceof Blob ? "application/octet-stream" : "application/json");
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onloadstart = expectProgress;
    request.upload.onprogress = ({ loaded, total }) => {
      expectProgress();
      onProgress(loaded / total);
    };
    request.upload.onload = () => clearTimeout(stall); // Writing a large file in place takes its time.
    request.onloadend = () => {
      clearTimeout(stall);
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(signal.reason);
      else if (Interruption.STATUSES.includes(request.status)) reject(new Interruption(request.response?.detail));
      else resolve({ ...request.response, status: request.status });
    };
    signal?.addEventListener("abort", abort);
    request.send(body && !(body instanceof Blob) ? JSON.stringify(body) : body);
  });
}

// A page that came by plain HTTP has no crypto.subtle.
export async function sha256(blob) {
  const data = new Uint8Array(await blob.arrayBuffer());
  const digest = crypto.subtle ? await crypto.subtle.digest("SHA-256", data) : (await import("../../libraries/sha256.js")).sha256(data);
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
