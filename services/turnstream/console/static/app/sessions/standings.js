// What has become of a session's corrections. Another session, or a sync, may end one too.

import { poll } from "../../common/timing.js";
import { get } from "../api.js";
import { withdrawButton } from "../corrections.js";
import { released } from "../redraw.js";

const PAUSE_MS = 3000;
const MOST_LISTED = 10000;

/** `onchange` is called when a state has changed, and `error` shows why a withdrawal failed. */
export function standings(session, signal, error, onchange) {
  let [states, needed] = [new Map(), false];

  async function read() {
    const listed = await get("v1/feedback", { session_id: session, limit: MOST_LISTED }).catch(
      () => null,
    );
    const latest = listed?.corrections.map(({ id, state }) => [id, state]);
    if (!latest || String(latest) === String([...states])) return;
    states = new Map(latest);
    await released();
    onchange();
  }
  poll(signal, PAUSE_MS, () => needed && read());

  /** Gives the `{state, button}` of each correction among these records. */
  function of(records) {
    const made = records.filter(({ type }) => type.endsWith("_corrected"));
    const ends = records.filter(({ type }) => type.endsWith("_correction_withdrawn"));
    const endOf = new Map(ends.map((record) => [record.correction.id, record]));
    if (!needed && made.length) read();
    needed = made.length > 0;
    return ({ id }) => {
      const end = endOf.get(id);
      if (!end)
        return { state: states.get(id) ?? "in_force", button: withdrawButton(id, error, read) };
      // A correction that replaces another ends it in the same event.
      return {
        state: made.some((each) => each.event_id === end.event_id) ? "replaced" : "withdrawn",
      };
    };
  }
  return { of };
}
