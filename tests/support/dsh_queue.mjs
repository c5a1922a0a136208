// Drives the plugin's queue through an outage, and prints the turns that a gateway accepted.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { apply } = await import(process.argv[2]);
const accepted = [];
let down = true;
let attempted, finished;
const firstAttempt = new Promise((resolve) => (attempted = resolve));
const lastTurn = new Promise((resolve) => (finished = resolve));
const gateway = createServer(async (request, response) => {
  const turn = await json(request);
  const status = down ? 503 : turn.text === "refuse me" ? 400 : 202;
  if (status === 202) accepted.push([turn.turn, turn.text]);
  response.writeHead(status).end("{}");
  attempted();
  if (status === 202 && turn.turn === 6) finished();
});
await new Promise((resolve) => gateway.listen(0, "127.0.0.1", resolve));

const handlers = {};
const ctx = { on: (event, handler) => (handlers[event] = handler), effect() {}, inject() {} };
const url = `http://127.0.0.1:${gateway.address().port}`;
apply({ ...ctx, logger: { warn() {} } }, { url, queueLimit: 4 });

function finishTurn(turn, texts, origin) {
  const session = { header: { id: "s", origin } };
  for (const text of texts) {
    const content = [{ type: "reasoning", text: "hmm" }, { type: "text", text }];
    const data = { turn, message: { id: `m${turn}`, content } };
    handlers["session/event"](session, { type: "assistant/message", seq: turn, data });
  }
  for (const _ of ["it may fire", "twice"]) handlers["agent/turn-stopping"]({ agent: { session }, turn });
}

finishTurn(1, ["the oldest"]);
await firstAttempt;
finishTurn(2, ["let me look", "the last message", ""]);
finishTurn(3, ["refuse me"]);
finishTurn(4, ["a subagent's"], "subagent");
finishTurn(5, ["cut \ud83d"]);
finishTurn(6, ["好了"]);
down = false;
await lastTurn;
console.log(JSON.stringify(accepted));
process.exit();
