// <emotion-monitor> in DeepSeek Harness's web page, following the open session.
// The page gets a read-only token for that one session; the gateway's own token stays here.

import { gatewayOf } from "./dsh-plugin.mjs";

export const name = "turnstream-widget";

const TOKEN_PATH = "/turnstream/token";
const TIMEOUT_MS = 3000;
// A web page can point a name of its own at this machine, but it cannot use an address.
const OWN_HOST = /^(localhost|[\d.]+|\[[\da-f:]+\])(:\d+)?$/i;

export function apply(ctx, config = {}) {
  const url = (config.url ?? "http://127.0.0.1:8400").replace(/\/+$/, "");

  // Never runs in a profile without a web page.
  ctx.inject(["webServer"], (ctx) => {
    const handler = async (request, response) => {
      const { host = "" } = request.headers;
      const trusted = ctx.get("webRuntime")?.trustedHosts ?? [];
      const known = OWN_HOST.test(host) || trusted.some((one) => [host, host.split(":")[0]].includes(one));
      const session = new URL(request.url, "http://localhost").searchParams.get("session");
      if (!known || !session || request.method !== "POST") return void response.writeHead(403).end();
      const { url, token } = await gatewayOf(config);
      const minted = await fetch(`${url}/v1/sessions/${encodeURIComponent(session)}/token`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
        body: "{}",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      }).catch(() => null);
      if (!minted?.ok) return void response.writeHead(502).end();
      response.writeHead(200, { "content-type": "application/json" }).end(await minted.text());
    };
    const given = JSON.stringify([url, TOKEN_PATH]).replaceAll("<", "\\u003c");
    const script = `<script type="module">(${inThePage})(...${given})</script></body>`;
    ctx.effect(() => ctx.webServer.register({ kind: "exact", path: TOKEN_PATH, handler }));
    ctx.effect(() => ctx.webServer.tapIndex((html) => html.replace("</body>", () => script)));
  });
}

/** Runs in the browser, so it may use nothing from this module. */
function inThePage(gateway, tokenPath) {
  const monitor = document.body.appendChild(document.createElement("emotion-monitor"));
  let following;
  let script;
  let retryAt = 0;

  const follow = () => {
    // DSH keeps the open session here, and tells only its own bundled plugins when it changes.
    const open = JSON.parse(localStorage.getItem("dsh.sessions.current"))?.sessionId;
    if (!script?.isConnected && Date.now() >= retryAt) {
      script = Object.assign(document.createElement("script"), { src: `${gateway}/widget.js` });
      script.onerror = () => (script.remove(), (retryAt = Date.now() + 5000));
      document.head.append(script);
    }
    if (open === following) return;
    following = open;
    monitor.removeAttribute("session");
    if (open) mint(open).then(() => open === following && monitor.setAttribute("session", open));
  };
  // A failure needs no retry here: the widget asks again until it has a token that works.
  const mint = async (session) => {
    const address = `${tokenPath}?${new URLSearchParams({ session })}`;
    const minted = await fetch(address, { method: "POST" }).then((reply) => reply.json()).catch(() => null);
    if (minted && session === following) monitor.setAttribute("token", minted.token);
  };
  monitor.addEventListener("token-needed", ({ detail }) => mint(detail.session));
  setInterval(() => document.hidden || follow(), 300);
}
