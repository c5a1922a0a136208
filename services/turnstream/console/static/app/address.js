// The address holds the page and all that is chosen on it, so a reload or a link keeps them.

import { withQuery } from "./api.js";

export function readAddress() {
  const [page, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { page, query: new URLSearchParams(query) };
}

export const addressOf = (page, query = {}) => withQuery(`#${page}`, query);

export const itemAddress = (item, catalog) => addressOf("catalog", { catalog, item });

/** The present address with some changes. Null takes a name out. */
export function changed(changes) {
  const { page, query } = readAddress();
  const kept = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return addressOf(page || "overview", { ...kept, ...changes });
}

/** Adds no step to the history, since a keystroke is not worth one. */
export function change(changes) {
  location.replace(changed(changes));
}
