// Waiting, and doing a thing again and again.

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Run `work` now, and again after each pause while the tab can be seen, until `signal` aborts. */
export async function poll(signal, pause, work) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work();
    await rest(pause);
  }
}

/** A tab that comes back into view must not go on showing what was true when it was hidden. */
function rest(milliseconds) {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(milliseconds);
    document.addEventListener("visibilitychange", resolve, { signal });
    setTimeout(resolve, milliseconds);
  });
}
