// One upload: all that was chosen or dropped at once. Small files go in batches, and large ones in pieces.
//
// An item is "waiting" until it is "done", has "failed", or is a "clash" with a file that the person may replace or have "kept".
import { Interruption, ask, sha256 } from "./requests.js";

const MIB = 1024 * 1024;
const LEAST_PIECE = 4 * MIB;
const MOST_PIECE = 128 * MIB;
const PIECE_SECONDS = 10;
const BATCH_BYTES = 8 * MIB;
const LINE_BYTES = 512;
const PAUSES = [1, 2, 4, 8, 15, 15, 15, 30, 30];

const sizeOf = (item) => item.file?.size ?? 0;
const consent = (item) => (item.agreed ? { replace: true, stamp: item.agreed } : {});

// What would stop every other item too.
class Halt extends Error {}

export class Upload {
  // `site` has the API's addresses, its limits and the words. `place` has a cluster, and the absolute path of a folder.
  constructor(site, place, items) {
    Object.assign(this, { site, place, items, trouble: "", isRunning: false, mostPiece: MOST_PIECE });
    for (const item of items) Object.assign(item, { state: "waiting", sent: 0 });
    this.size = items.reduce((sum, item) => sum + sizeOf(item), 0);
  }

  having(state) {
    return this.items.filter((item) => item.state === state);
  }

  get sent() {
    return this.items.reduce((sum, item) => sum + (item.state === "waiting" ? item.sent : sizeOf(item)), 0);
  }

  // Ends when nothing is waiting, or with `trouble`.
  async run() {
    this.stopper = new AbortController();
    [this.isRunning, this.trouble, this.pauses] = [true, "", [...PAUSES]];
    for (let next; (next = this.#next()).length && !this.stopper.signal.aborted; ) {
      try {
        await (sizeOf(next[0]) > LEAST_PIECE ? this.#sendPieces(next[0]) : this.#sendBatch(next));
      } catch (error) {
        if (!(await this.#mayGoOn(error))) break;
      }
    }
    this.isRunning = false;
  }

  async cancel() {
    this.stopper?.abort();
    const begun = this.items.filter((item) => item.url && item.state !== "done");
    await Promise.all(begun.map((item) => forget(item.url)));
  }

  retry() {
    for (const item of this.having("failed")) item.state = "waiting";
  }

  decide(agreed) {
    for (const item of this.having("clash")) {
      if (agreed.has(item)) Object.assign(item, { state: "waiting", agreed: item.stamp });
      else item.state = "kept";
      if (item.state === "kept" && item.url) forget(item.url);
    }
  }

  // One large file, or as many small ones as make a batch.
  #next() {
    const batch = [];
    let bytes = 0;
    for (const item of this.having("waiting")) {
      if (item.isUnreadable) this.#fail(item, this.site.words.unreadable);
      else if (sizeOf(item) > this.site.most) this.#fail(item, this.site.words.tooLarge);
      else if (sizeOf(item) > LEAST_PIECE) return batch.length ? batch : [item];
      else if (batch.length && (batch.length === this.site.batchEntries || bytes + sizeOf(item) > Math.min(BATCH_BYTES, this.site.most / 2))) break;
      else {
        batch.push(item);
        bytes += sizeOf(item) + LINE_BYTES;
      }
    }
    return batch;
  }

  async #mayGoOn(error) {
    if (this.stopper.signal.aborted) return false;
    if (!(error instanceof Interruption || error instanceof Halt)) throw error;
    this.trouble = error.message || this.site.words.lost;
    if (error instanceof Halt || !this.pauses.length) return false;
    await new Promise((resolve) => {
      setTimeout(resolve, this.pauses.shift() * 1000);
      addEventListener("online", resolve, { once: true });
    });
    return true;
  }

  async #ask(method, url, options = {}) {
    const answer = await ask(method, url, { ...options, signal: this.stopper.signal });
    if (answer.code === "not_authenticated") throw new Halt(this.site.words.signedOut);
    if (method === "PUT") [this.trouble, this.pauses] = ["", [...PAUSES]];
    return answer;
  }

  #fail(item, detail) {
    Object.assign(item, { state: "failed", detail });
  }

  #refuse(item, { detail, stamp }) {
    Object.assign(item, { state: stamp ? "clash" : "failed", detail: detail ?? this.site.words.lost, stamp });
  }

  // Null for a file that has changed or gone since it was chosen, which a browser will not read.
  async #hash(item, blob) {
    try {
      return await sha256(blob);
    } catch {
      this.#fail(item, this.site.words.unreadable);
      return null;
    }
  }

  async #sendBatch(items) {
    const digests = await Promise.all(items.map((item) => this.#hash(item, item.file ?? new Blob())));
    if (digests.includes(null)) return;
    const parts = items.flatMap((item, index) => {
      const head = { name: item.name, size: sizeOf(item), sha256: digests[index], ...consent(item) };
      return [`${JSON.stringify(head)}\n`, item.file ?? ""];
    });
    const onProgress = (share) => items.forEach((item) => (item.sent = share * sizeOf(item)));
    const answer = await this.#ask("PUT", this.site.batch, { query: this.place, body: new Blob(parts), onProgress });
    if (answer.status !== 200) throw new Halt(answer.detail);
    const problems = new Map(answer.problems.map((problem) => [problem.name, problem]));
    for (const item of items) {
      if (problems.has(item.name)) this.#refuse(item, problems.get(item.name));
      else item.state = "done";
    }
  }

  async #sendPieces(item) {
    const digests = await this.#resume(item);
    if (!digests) return;
    const pieceAt = (offset, length) => {
      const body = item.file.slice(offset, offset + length);
      return { offset, body, digest: this.#hash(item, body) };
    };
    for (let length = LEAST_PIECE, next = pieceAt(item.sent, length); item.state === "waiting"; ) {
      const { offset, body, digest } = next;
      const query = { offset, sha256: await digest, ...consent(item) };
      if (!query.sha256) return;
      if (body.size) digests.push(query.sha256);
      if (offset + body.size === item.file.size) query.pieces_sha256 = await sha256(new Blob(digests));
      else next = pieceAt(offset + body.size, length);

      const began = performance.now();
      const onProgress = (share) => (item.sent = offset + share * body.size);
      const answer = await this.#ask("PUT", item.url, { query, body, onProgress });
      // A proxy in front of the portal allows less. The next try goes on from the last piece.
      if (answer.status === 413 && body.size > LEAST_PIECE) return (this.mostPiece = LEAST_PIECE);
      if (answer.status === 204) item.state = "done";
      else if (answer.status !== 200) this.#refuse(item, answer);
      // Nothing of it is there. A folder that is sent again must not use up the person's unfinished uploads.
      if (answer.status >= 400 && !offset) return forget(item.url).then(() => (item.url = null));
      const fitting = (body.size * PIECE_SECONDS * 1000) / (performance.now() - began);
      length = Math.round(Math.min(Math.max(fitting, LEAST_PIECE), this.mostPiece));
    }
  }

  // Gives the hashes of the pieces that the cluster has, as far as they are pieces of this very file.
  async #resume(item) {
    const wanted = { cluster: this.place.cluster, path: `${this.place.path.replace(/\/$/, "")}/${item.name}`, size: item.file.size };
    item.url ??= await this.#unfinished(wanted);
    let answer = item.url && (await this.#ask("GET", item.url));
    if (!answer || answer.status === 404) {
      answer = await this.#ask("POST", this.site.uploads, { body: wanted });
      if (answer.id) item.url = `${this.site.uploads}${answer.id}/`;
    }
    if (answer.status >= 400) return this.#refuse(item, answer);
    const digests = [];
    item.sent = 0;
    for (const { end, sha256: digest } of answer.pieces ?? []) {
      if (this.stopper.signal.aborted || digest !== (await this.#hash(item, item.file.slice(item.sent, end)))) break;
      digests.push(digest);
      item.sent = end;
    }
    return digests;
  }

  async #unfinished(wanted) {
    const { results = [] } = await this.#ask("GET", this.site.uploads, { query: { page_size: 1000 } });
    const found = results.findLast((upload) => Object.entries(wanted).every(([name, value]) => upload[name] === value));
    return found && `${this.site.uploads}${found.id}/`;
  }
}

// If this fails, the portal clears the pieces away after a day.
export const forget = (url) => ask("DELETE", url).catch(() => {});
