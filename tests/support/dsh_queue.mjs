// Drives the plugin's queue through an outage, and prints the turns that a gateway accepted.
import { writeFileSync } from "node:fs";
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
  if (status === 202) accepted.push({ ...turn, sent: request.headers.authorization });
  response.writeHead(status).end("{}");
  attempted();
  if (status === 202 && turn.turn === 7) finished();
});
await new Promise((resolve) => gateway.listen(0, "127.0.0.1", resolve));

const handlers = {};
const ctx = { on: (event, handler) => (handlers[event] = handler), effect() {}, inject() {} };
const url = `http://127.0.0.1:${gateway.address().port}`;
const home = process.argv[3];
const up = { gateway_url: url, token: "sesame" };
writeFileSync(`${home}/up.json`, JSON.stringify(up));
writeFileSync(`${home}/up.lock`, `${process.pid}\n`);
apply({ ...ctx, logger: { warn() {} } }, { url, start: ["true", `--home=${home}`], queueLimit: 5 });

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
const session = { header: { id: "s", cwd: "/src/shop" } };
const emit = (type, data) => handlers["session/event"](session, { type, seq: 9, data: { turn: 7, ...data } });
for (const [text, isError] of [["fine"], ["no\n[exit code: 2]"], ['the user rejected tool "bash"', true]]) {
  emit("tool/call", { callId: text, name: "bash", arguments: "{}" });
  const content = [{ toolCallId: text, isError, content: [{ type: "text", text }] }];
  emit("tool/result", { message: { content } });
}
emit("turn/end", { reason: { kind: "aborted", reason: { kind: "user" } } });
down = false;
await lastTurn;
console.log(JSON.stringify(accepted));
process.exit();
