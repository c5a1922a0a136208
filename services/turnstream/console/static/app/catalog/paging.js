// Paging a list whose length is known.

import { changed } from "../address.js";
import { pager } from "../parts.js";
import { number } from "../words.js";

export const PAGE = 50;

export function offsetPager(list, offset, total) {
  if (total <= PAGE && !offset) return null;
  const end = Math.min(offset + PAGE, total);
  const previous = offset > 0 && changed({ offset: Math.max(offset - PAGE, 0) || null });
  const next = end < total && changed({ offset: end });
  return pager(list, `${number(offset + 1)}–${number(end)} / ${number(total)}`, previous, next);
}
