// Waiting, and doing a thing again and again.

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Run `work` now, and again after each pause while the tab can be seen, until `signal` aborts. */
export async function poll(signal, pause, work) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work();
    await sleep(pause);
  }
}
