// Paging a list whose length is known.

import { changed } from "./address.js";
import { pager } from "./parts.js";
import { number } from "./words.js";

export const PAGE = 50;

export const offsetOf = (query) => Math.max(parseInt(query.get("offset")) || 0, 0);
export const lastPage = (total) => PAGE * Math.floor(Math.max(total - 1, 0) / PAGE);

export function offsetPager(list, offset, total) {
  if (total <= PAGE && !offset) return null;
  const end = Math.min(offset + PAGE, total);
  const previous = offset > 0 && changed({ offset: Math.max(offset - PAGE, 0) || null });
  const next = end < total && changed({ offset: end });
  return pager(list, `${number(offset + 1)}–${number(end)} / ${number(total)}`, previous, next);
}
