// The records of a session that are known so far: each once and in order, whether a page or the
// stream brought it.

import { get, sessionPath } from "../api.js";

export class History {
  /** The latest page has come. */
  started = false;
  /** So has the earliest. */
  complete = false;

  #path;
  #paged = [];
  #streamed = [];
  #before;
  #loading;

  constructor(session) {
    this.#path = `${sessionPath(session)}/records`;
  }

  add(record) {
    this.#streamed.push(record);
  }

  all() {
    const byId = new Map([...this.#paged, ...this.#streamed].map((record) => [record.id, record]));
    return [...byId.values()];
  }

  async loadEarlier(limit) {
    if (this.complete) return;
    await (this.#loading ??= this.#load(limit).finally(() => (this.#loading = null)));
  }

  async #load(limit) {
    const { records, next } = await get(this.#path, { order: "desc", before: this.#before, limit });
    this.#paged = [...records.reverse(), ...this.#paged];
    [this.#before, this.started, this.complete] = [next, true, !next];
  }
}
