// The open certificate: its draft, kept in step with the cause that the service selects from it.

import { call, latestOnly } from "../common/api.js";
import { useTitles } from "../common/titles.js";
import { Draft } from "./draft.js";

export class Desk {
  /** Null while no certificate is open. */
  draft = null;
  /** When this certificate came on show. */
  shownAt = 0;
  /** What the page must say about the titles that it shows. */
  titlesNote = "";
  /** The edits that the draft's reading is for, as JSON. */
  #read;
  #reading;

  constructor({ path, signal, memory, onchange }) {
    Object.assign(this, { path, signal, memory, onchange, nextSignal: latestOnly(signal) });
  }

  /** Whether the cause on show may be that of earlier edits. */
  get isBehind() {
    return Boolean(this.draft) && JSON.stringify(this.draft.request) !== this.#read;
  }

  async open(number) {
    const { path, signal, memory } = this;
    const certificate = number === undefined ? null : await call("GET", `${path}/certificates/${number}`, { signal });
    if (certificate) this.titlesNote = await useTitles(certificate.lang);
    this.draft = certificate && new Draft(certificate, memory.draftOf(number));
    this.#read = JSON.stringify({ lines: [], cause: certificate?.chosen_cause });
    this.shownAt = performance.now();
    this.edit(() => {});
  }

  edit(change) {
    if (this.draft) {
      change();
      this.memory.keep(this.draft);
    }
    this.onchange();
    if (this.#reading?.draft !== this.draft || this.#reading?.asked !== JSON.stringify(this.draft?.request)) {
      this.#select();
    }
  }

  /** Resolves once the cause on show is that of the edits. */
  async settled() {
    if (this.isBehind) await this.#reading.done.catch(() => this.#select());
  }

  #select() {
    const { draft, path } = this;
    const [signal, asked] = [this.nextSignal(), JSON.stringify(draft?.request)];
    const ask = async () => {
      if (!this.isBehind) return;
      draft.show(
        await call("POST", `${path}/certificates/${draft.certificate.number}/reading`, { json: draft.request, signal }),
      );
      this.#read = asked;
      this.onchange();
    };
    this.#reading = { draft, asked, done: ask() };
    return this.#reading.done;
  }
}
