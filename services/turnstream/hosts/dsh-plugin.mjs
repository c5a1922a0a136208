// turnstream for DeepSeek Harness. `turnstream connect dsh --write` adds the row that loads it.
// One file that imports no package, since DSH loads it from outside any node_modules.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join } from "node:path";

export const name = "turnstream";

const DEFAULTS = {
  url: "http://127.0.0.1:8400",
  agentId: "dsh",
  catalog: "default",
  perProject: false,
  path: "stream",
  scoreUser: true,
  promptTimeoutMs: 500,
  startTimeoutMs: 1000,
  toolTimeoutMs: 3000,
  queueLimit: 1000,
};
const DELIVERY_TIMEOUT_MS = 30_000;
const NETWORK_MS = 200;
const RESTART_MS = 60_000;
const EXIT_GRACE_MS = 1000;
const QUEUE_CHARACTERS = 16_000_000;
const LONGEST_ID = 256;
const LONGEST_TAG = 64;
const MOST_CALLS = 10_000;
const MCP_TOOL = /^mcp__(.+?)__(.+)$/;

const STRING = { type: "string" };
const TOOLS = {
  capability_search: {
    description:
      "Search the installed skills (tested instructions for a kind of task) and tools. Most are " +
      "not listed in your prompt, so one may well exist for what you are about to do. Search " +
      "first, before you improvise a procedure, write a script or say that you cannot: it is " +
      "instant, and says so when nothing fits. Give the task in a few words, in any language.",
    required: ["query"],
    properties: { query: STRING },
  },
  capability_load: {
    description:
      "Read a skill or tool by name, before you use it. A skill comes as a brief: follow it, " +
      "and for exact steps ask again with section (a heading), ref (one of its files) or " +
      "full=true. A tool comes with its arguments.",
    required: ["name"],
    properties: { name: STRING, section: STRING, ref: STRING, full: { type: "boolean" } },
  },
};

// The home of the `up` that the plugin starts, for a row that names none, such as the widget's.
let startedHome;

export function apply(ctx, given) {
  startedHome = given?.start?.find((word) => word.startsWith("--home="))?.slice("--home=".length);
  const config = { ...DEFAULTS, ...given };
  const warn = (what, error) => ctx.logger.warn(`turnstream: ${what}: ${error.message}`);
  const call = gatewayAt(config);
  const queue = new Queue(config.queueLimit, warn);
  ctx.effect(() => () => queue.close());
  // By session: what it is shown, and its current turn.
  const routed = new Map();
  const turns = new WeakMap();
  const about = (agent) => ({
    session_id: idOf(agent),
    turn: turns.get(agent?.session),
    agent_id: config.agentId,
    tags: tagsOf(agent?.session),
    catalog: routed.get(agent?.session)?.catalog ?? config.catalog,
  });
  const link = { config, warn, call, queue, about, routed, wake: starter(config, warn) };
  ctx.on("session/event", (session, { type, data }) => {
    if (type === "turn/start") turns.set(session, data.turn);
  });

  publishTurns(ctx, link);
  forwardForks(ctx, link);
  suggestSkills(ctx, link);
  ctx.inject(["tools", "skills", "systemPrompt"], (ctx) => routeSkills(ctx, link));
}

/** Starts the `up` on this machine when an error shows that nothing listens. */
function starter({ start }, warn) {
  let notBefore = 0;
  return (error) => {
    if (!start || error.cause?.code !== "ECONNREFUSED" || Date.now() < notBefore) return;
    notBefore = Date.now() + RESTART_MS;
    spawn(start[0], start.slice(1), { detached: true, stdio: "ignore" })
      .on("error", (error) => warn("could not be started", error))
      .unref();
  };
}

/** The gateway's address and token. Without a token given, `up` lends its own, to itself only. */
export async function gatewayOf({ url = DEFAULTS.url, token, home = startedHome }) {
  const { TURNSTREAM_TOKEN, TURNSTREAM_HOME, XDG_DATA_HOME } = process.env;
  const given = { url: url.replace(/\/+$/, ""), token: token || TURNSTREAM_TOKEN };
  if (given.token) return given;
  const onMac = process.platform === "darwin" && join(homedir(), "Library/Application Support");
  const usual = join(onMac || XDG_DATA_HOME || join(homedir(), ".local/share"), "turnstream");
  const read = (file) => readFile(join(home || TURNSTREAM_HOME || usual, file), "utf8");
  try {
    // Read each time: `up` may start after DSH, or crash and leave its port to anyone.
    process.kill(parseInt(await read("up.lock")), 0);
    const up = JSON.parse(await read("up.json"));
    // Its own address is called, since another account may listen on ::1.
    const isUp = given.url.replace("//localhost:", "//127.0.0.1:") === up.gateway_url;
    return isUp ? { url: up.gateway_url, token: up.token } : given;
  } catch {
    return given;
  }
}

/** An error's `refused` is its HTTP status when sending the same again cannot succeed. */
function gatewayAt(config) {
  return async (path, body, timeoutMs = DELIVERY_TIMEOUT_MS) => {
    const { url, token } = await gatewayOf(config);
    const response = await fetch(url + path, {
      redirect: "error",
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify(body, wellFormed),
      signal: AbortSignal.timeout(timeoutMs),
    });
    if (response.ok) return response.json();
    const { status } = response;
    const problem = (await response.json().catch(() => null))?.error;
    const refused = status < 500 && status !== 408 && status !== 429 ? status : undefined;
    throw Object.assign(new Error(problem?.message ?? `HTTP ${status}`), { status, refused });
  };
}

// A text cut inside an emoji is not UTF-8, and would be refused.
const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms).unref());
const textOf = ({ content }) =>
  content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
const idOf = (agent) => agent?.session.header.id;
const tagsOf = (session) =>
  session?.header.cwd ? [`project:${basename(session.header.cwd)}`.slice(0, LONGEST_TAG)] : [];
// A subagent talks with its parent, not with the user.
const isSubagent = (session) => session.header.origin === "subagent";

/** Delivers in order, retrying through an outage. When full, it drops the oldest. */
class Queue {
  jobs = [];
  characters = 0;

  constructor(limit, warn) {
    Object.assign(this, { limit, warn });
  }

  add(job) {
    this.jobs.push(job);
    this.characters += job.characters ?? 0;
    while (this.jobs.length > this.limit || this.characters > QUEUE_CHARACTERS) {
      this.warn(`dropped a ${this.shift().what}`, new Error("too much is waiting for the gateway"));
    }
    this.wake?.();
    this.draining ??= this.drain().finally(() => (this.draining = undefined));
  }

  shift() {
    this.characters -= this.jobs[0].characters ?? 0;
    return this.jobs.shift();
  }

  async drain() {
    for (let failures = 0; this.jobs.length; ) {
      const job = this.jobs[0];
      try {
        await job.send();
      } catch (error) {
        if (!error.refused) {
          if (this.closed) return this.warn(`${this.jobs.length} events were not delivered`, error);
          if (!failures) this.warn("the gateway is not answering; retrying", error);
          const delay = Math.min(250 * 2 ** failures++, 10_000);
          await Promise.race([pause(delay), new Promise((resolve) => (this.wake = resolve))]);
          continue;
        }
        this.warn(`a ${job.what} was refused`, error);
      }
      failures = 0;
      if (this.jobs[0] === job) this.shift();
    }
  }

  /** A headless run exits straight after its turn. */
  async close() {
    this.closed = true;
    this.wake?.();
    await Promise.race([this.draining, pause(EXIT_GRACE_MS)]);
  }
}

/** A turn is gathered from DSH's own log of events, so nothing waits on it. */
function publishTurns(ctx, { config, call, queue }) {
  const unsent = new WeakMap();
  const workOf = (session, turn) => {
    if (unsent.get(session)?.turn !== turn) unsent.set(session, { turn, text: "", calls: new Map() });
    return unsent.get(session);
  };
  const finish = (session, turn, more) => {
    const work = { ...workOf(session, turn), ...more };
    unsent.delete(session);
    if (!(work.text || work.calls.size || work.interrupted) || isSubagent(session)) return;
    const about = { session_id: session.header.id, agent_id: config.agentId, tags: tagsOf(session) };
    const calls = [...work.calls.values()].slice(0, MOST_CALLS);
    const body = { ...work, ...about, calls, host: "dsh", in_order: true };
    const send = () => {
      // A fork that waits behind this turn must find its record.
      const wait = queue.jobs.some((job) => job.parent === body.session_id);
      return call(`/v1/turns?wait=${wait}`, body);
    };
    queue.add({ what: "turn", characters: work.text.length, send });
  };
  ctx.on("session/event", (session, { type, seq, data }) => {
    // The event's place in DSH's log is how a fork later tells which turns it inherits.
    const event_id = `${seq}:${data?.message?.id ?? type}`;
    const note = (text) => Object.assign(workOf(session, data.turn), { event_id, text });
    if (type === "assistant/message" && textOf(data.message).trim()) {
      note(textOf(data.message));
    } else if (type === "tool/call") {
      const digest = createHash("sha256").update(String(data.arguments)).digest("hex").slice(0, 16);
      note("").calls.set(data.callId, { tool: data.name.slice(0, LONGEST_ID) || "(unnamed)", digest });
    } else if (type === "tool/result") {
      const [result] = data.message.content;
      const made = unsent.get(session)?.calls.get(result.toolCallId);
      if (made) made.outcome = outcomeOf(result, data.error);
    } else if (type === "turn/end") {
      // A turn that is aborted, or that fails, skips `turn-stopping`.
      const interrupted = data.reason.kind === "aborted" && data.reason.reason?.kind === "user";
      finish(session, data.turn, interrupted && { interrupted, event_id });
    }
  });
  ctx.on("agent/turn-stopping", ({ agent, turn }) => finish(agent.session, turn));
}

function outcomeOf(result, error) {
  const text = textOf(result);
  if (!result.isError) return /\[exit code: -?[1-9]\d*\]\s*$/.test(text.slice(-40)) ? "error" : "ok";
  const refused = /the user rejected tool|approval .* cancelled/.test(text.slice(0, 400));
  return refused || error?.code?.startsWith("ABORTED") ? "rejected" : "error";
}

function forwardForks(ctx, { call, queue }) {
  ctx.on("session/created", (session) => {
    const { id, parentSession: parent, seedLength } = session.header;
    // A fork that is merely resumed starts past its seed.
    if (!parent || !seedLength || session.firstLiveSeq > seedLength || isSubagent(session)) return;
    const path = `/v1/sessions/${encodeURIComponent(parent)}`;
    const send = async () => {
      let at;
      for (let page = { next: "" }; page.next !== null; ) {
        page = await call(`${path}/records?limit=1000${page.next && `&after=${page.next}`}`);
        const inherited = (record) =>
          record.type === "turn_scored" && Number(/^(\d+):/.exec(record.event_id)?.[1]) < seedLength;
        at = page.records.findLast(inherited)?.id ?? at;
      }
      if (at) await call(`${path}/fork`, { session_id: id, at });
    };
    queue.add({ what: "fork", parent, send });
  });
}

function suggestSkills(ctx, { config, warn, call, about, routed, wake }) {
  const { path, scoreUser: score, promptTimeoutMs: patience } = config;
  const timeout_ms = Math.ceil(Math.max(patience - NETWORK_MS, patience / 2));
  const ask = async (agent, messages, turn) => {
    const said = messages.filter((message) => message.source?.kind === "user");
    const text = said.map(textOf).join("\n");
    if (!text.trim() || isSubagent(agent.session)) return;
    const body = { ...about(agent), turn, event_id: said[0].id, text, path, score, timeout_ms };
    return (await call("/v1/prompt", body, patience)).context;
  };
  ctx.on("agent/pre-step", async ({ agent, messages, turn }, next) => {
    const asked = ask(agent, messages, turn).catch((error) => {
      warn("no skills were suggested", error);
      wake(error);
    });
    const decision = await next();
    const text = decision.kind === "enter" && routed.get(agent.session)?.active !== false && (await asked);
    if (!text) return decision;
    const content = [{ type: "text", text }];
    const context = { id: crypto.randomUUID(), role: "user", content, source: { kind: `plugin:${name}` } };
    return { ...decision, messages: [...decision.messages, context] };
  });
}

/**
 * Hiding DSH's `skill` tool from an agent also stops DSH listing every skill to it, while `/name`
 * goes on working. A session that turnstream cannot serve simply gets that tool back.
 */
function routeSkills(ctx, link) {
  const { config, warn, call, queue, about, routed, wake } = link;
  const push = registryPusher(link);

  const show = (agent, changes) => {
    const session = Object.assign(routed.get(agent.session) ?? {}, changes);
    session.lift?.();
    const hidden = session.active ? ["skill", ...session.cold] : Object.keys(TOOLS);
    const deny = hidden.filter((tool) => ctx.tools.get(tool, agent));
    session.lift = deny.length && routed.has(agent.session) ? agent.ctx.tools.restrict({ deny }) : undefined;
  };
  const giveUp = (agent, error) => {
    warn("this session uses DSH's own list of skills", error);
    show(agent, { active: false });
    wake(error);
  };

  // Not pushed at once: the registry also changes, to nothing, as DSH shuts down.
  let changed = false;
  ctx.on("skills/change", () => void (changed = true));
  const refresh = async (agent) => {
    changed = false;
    const registry = await registryOf(ctx, agent, config);
    const session = routed.get(agent.session);
    await push(registry, session.tools);
    session.catalog = registry.catalog;
  };

  const start = async (agent) => {
    const tools = ctx.tools.schemas(agent).filter((tool) => MCP_TOOL.test(tool.name));
    routed.set(agent.session, { tools });
    const registry = await registryOf(ctx, agent, config);
    const { catalog } = Object.assign(routed.get(agent.session), { catalog: registry.catalog });
    const pushed = push(registry, tools);
    changed = false;
    await Promise.race([pushed, pause(config.startTimeoutMs)]);
    const { agentId: agent_id, profile } = config;
    const plan = await call("/v1/plan", { agent_id, catalog, profile, mounted: [] }, config.startTimeoutMs);
    const names = tools.map((tool) => tool.name);
    const cold = names.filter((tool) => !plan.warm.includes(tool));
    show(agent, { active: plan.mode === "routed", listing: plan.listing.text, cold });
    pushed.catch((error) => giveUp(agent, error));
    const failed = plan.mount.filter((key) => MCP_TOOL.test(key) && !names.includes(key));
    const done = { agent_id, plan_id: plan.plan_id, failed };
    queue.add({ what: "plan", send: () => call("/v1/plan/acknowledge", done) });
  };
  ctx.on("system-prompt/assemble", async (_, context, next) => {
    const { agent } = context;
    if (changed && routed.has(agent?.session)) refresh(agent).catch((error) => warn("skills not pushed", error));
    if (!agent || routed.has(agent.session)) return next();
    await start(agent).catch((error) => giveUp(agent, error));
    // This assembly was gathered before any tool was hidden.
    return ctx.systemPrompt.assemble(context);
  });
  // Through a variable, since DSH reads `{{` in a section as a template.
  ctx.systemPrompt.variable("turnstream_skills", ({ agent }) =>
    routed.get(agent?.session)?.active ? routed.get(agent.session).listing : "",
  );
  ctx.systemPrompt.section({ name, order: 500, text: "{{turnstream_skills}}" });
  ctx.on("agent/disposed", ({ agent }) => void routed.delete(agent.session));
  ctx.effect(() => () => routed.forEach((session) => session.lift?.()));

  for (const [tool, { description, ...parameters }] of Object.entries(TOOLS)) {
    const execute = async (args, { agent }) => {
      const path = tool.replace("capability_", "/v1/");
      const chosen = Object.fromEntries(Object.keys(parameters.properties).map((key) => [key, args[key]]));
      try {
        const { text, key } = await call(path, { ...chosen, ...about(agent) }, config.toolTimeoutMs);
        const cold = routed.get(agent?.session)?.cold;
        if (cold?.includes(key)) show(agent, { cold: cold.filter((other) => other !== key) });
        return text;
      } catch (error) {
        if ([400, 404, 413].includes(error.refused)) throw error;
        giveUp(agent, error);
        return "turnstream is not answering. Every skill and tool is listed from now on.";
      }
    };
    ctx.tools.register({
      name: tool,
      description,
      parameters: { type: "object", ...parameters },
      output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
      isConcurrencySafe: () => true,
      execute,
    });
  }

  const used = (agent, item, ok) => {
    const body = { ...about(agent), name: item, ok, event_id: crypto.randomUUID() };
    queue.add({ what: "use", send: () => call("/v1/use", body) });
  };
  ctx.on("tools/result", ({ agent, name: tool, arguments: args }, { isError }) => {
    if (agent && MCP_TOOL.test(tool)) used(agent, tool, !isError);
    if (agent && tool === "skill" && !isError) used(agent, args.name, true);
  });
  ctx.on("session/event", (session, { type, data }) => {
    const invoked = type === "user/message" && data.source?.kind === "skill-invocation";
    if (invoked) used({ session }, data.source.name, true);
  });
}

/** Pushes what all of a catalogue's workspaces offer, so that one session takes nothing from another. */
function registryPusher({ config, call }) {
  const catalogs = new Map();
  let last = Promise.resolve();

  const push = async ({ cwd, catalog, offered }, schemas) => {
    catalogs.forEach((workspaces) => workspaces.delete(cwd));
    const workspaces = catalogs.get(catalog) ?? new Map();
    catalogs.set(catalog, workspaces);
    workspaces.set(cwd, offered);
    const skills = new Map([...workspaces.values()].flat().map((skill) => [skill.name, skill]));
    const tools = Object.create(null);
    for (const { name: key, description, parameters } of schemas) {
      const [, server, tool] = MCP_TOOL.exec(key);
      (tools[server] ??= []).push({ name: tool, description, inputSchema: parameters });
    }
    const source = `dsh:${config.agentId}`;
    await call("/v1/catalog", { catalog, source, skills: [...skills.values()], tools });
  };
  return (registry, schemas) => (last = last.catch(() => {}).then(() => push(registry, schemas)));
}

async function registryOf(ctx, agent, { catalog, perProject }) {
  const view = { cwd: agent.session.header.cwd, scope: agent };
  const listed = (await ctx.skills.list(view)).filter((skill) => skill.invocation.modelInvocable);
  const read = await Promise.all(listed.map((skill) => ctx.skills.get(skill.name, view)));
  if (perProject && listed.some((skill) => skill.source.startsWith("project"))) {
    catalog = `${catalog}:${view.cwd}`.slice(-LONGEST_ID);
  }
  return { cwd: view.cwd, catalog, offered: await Promise.all(read.filter(Boolean).map(describe)) };
}

async function describe({ name, description, whenToUse, content, resourceBase, path }) {
  const folder = resourceBase?.kind === "directory" ? resourceBase.path : undefined;
  // A flat `<name>.md` shares its folder with other skills.
  const files = folder && path?.endsWith("SKILL.md") ? await filesIn(folder, 3) : [];
  const named = files.filter((file) => file !== "SKILL.md").map((file) => [file, null]);
  return { name, description, trigger: whenToUse, body: content, folder, resources: Object.fromEntries(named) };
}

async function filesIn(folder, depth) {
  const files = [];
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (/^(\.|node_modules$|__pycache__$)/.test(entry.name)) continue;
    if (!entry.isDirectory()) files.push(entry.name);
    else if (depth > 1) {
      const inner = await filesIn(`${folder}/${entry.name}`, depth - 1);
      files.push(...inner.map((file) => `${entry.name}/${file}`));
    }
  }
  return files;
}
