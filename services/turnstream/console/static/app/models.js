// The emotion models: download, choose, delete and try them.

import { h } from "../common/dom.js";
import { scoreBars } from "../common/moods.js";
import { poll } from "../common/timing.js";
import { call, get } from "./api.js";
import { errorLine, tryBox } from "./live.js";
import { card, gauge, heading, snippet, tag } from "./parts.js";
import { refill } from "./redraw.js";
import { megabytes, milliseconds, say } from "./words.js";

const BASE = "api/emotion-analyzer/v1";

export function modelsPage(signal) {
  const [notices, list] = [h("div.stack"), h("div.models")];
  const [loading, acting] = [errorLine(), errorLine()];
  let state, starting;
  let busy = false;

  function draw() {
    refill(
      notices,
      noticesOf(state, starting).map((text) => h("p.notice", text)),
    );
    refill(
      list,
      state.models.map((model) => modelOf(model, state, busy, act)),
    );
  }

  async function act(method, path, body) {
    if (busy) return;
    busy = true;
    draw();
    await acting.during(async () => (state = await call(method, `${BASE}/${path}`, body)));
    busy = false;
    draw();
  }

  async function refresh() {
    [state, { starting }] = await Promise.all([get(`${BASE}/state`), get("v1/status")]);
    draw();
  }
  poll(signal, 1000, () => loading.during(refresh));

  const trying = tryBox({
    label: say("Text", "文本"),
    placeholder: say(
      "A reply to score: Sorry, I got that wrong.",
      "要评分的回复，例如：抱歉，是我弄错了。",
    ),
    button: say("Score", "评分"),
    answer: async (text) => trialOf(await call("POST", `${BASE}/test`, { text })),
  });
  const adding = tryBox({
    label: say("Repository", "仓库"),
    placeholder: "owner/name",
    button: say("Add", "添加"),
    answer: async (id) => {
      state = await call("POST", `${BASE}/model/download`, { id: id.trim() });
      draw();
    },
  });
  const lead = say(
    "The model that scores emotion. A choice reaches every worker, and old records stay as they are.",
    "用于情绪评分的模型。选择会同步到每个工作进程，已有的记录保持不变。",
  );
  const element = h(
    "div.stack",
    heading(say("Models", "模型"), lead),
    loading.element,
    notices,
    card(
      say("Try the model in use", "试用当前模型"),
      say("not recorded", "不记录"),
      trying.elements,
    ),
    acting.element,
    list,
    card(
      say("Another model", "其他模型"),
      say("any hub repository with an ONNX classifier", "任何带 ONNX 分类器的模型仓库"),
      adding.elements,
    ),
  );
  return { element };
}

function noticesOf(state, starting) {
  const { replicas, fallbackActive, selectedModelId: selected, activeModelId: active } = state;
  if (starting && !active)
    return [say("The emotion worker is starting.", "情绪工作进程正在启动。")];
  return [
    !replicas &&
      say(
        "No emotion worker is running, so turns wait. Start one: turnstream worker emotion",
        "没有情绪工作进程在运行，对话会排队等待。启动一个：turnstream worker emotion",
      ),
    fallbackActive &&
      say(
        `${selected} cannot be used, so ${active} stands in. Download it again, or choose another.`,
        `${selected} 无法使用，暂由 ${active} 代替。请重新下载，或另选一个。`,
      ),
  ].filter(Boolean);
}

function modelOf(model, state, busy, act) {
  const { id, downloaded, downloading, needsExport, needsProfile, damaged, progress } = model;
  const active = id === state.activeModelId;
  const button = (kind, text, onclick) =>
    h(kind, { "data-key": `${text} ${id}`, "aria-disabled": busy && "true", onclick }, text);
  const remove = () =>
    confirm(deletionQuestion(id, state)) && act("DELETE", `model/${encodeURIComponent(id)}`);
  const wantsExport = needsExport && !downloaded;
  const facts = [
    model.license,
    model.sizeBytes > 0 && megabytes(model.sizeBytes),
    model.mappingProfile,
  ];
  const usable = downloaded && !damaged && !needsProfile;
  const download = () => act("POST", "model/download", { id });
  const choose = () => act("POST", "model/select", { id });
  const inForce = active && id === state.selectedModelId;
  const actions = [
    downloading && [gauge(progress.percent / 100), `${Math.floor(progress.percent)}%`],
    usable && !inForce && button("button.primary", say("Use", "使用"), choose),
    inForce &&
      state.models.some((other) => other.takesOver) &&
      button("button", say("Keep", "保持使用"), choose),
    !(downloaded || damaged || downloading || wantsExport) &&
      button("button", say("Download", "下载"), download),
    damaged && !downloading && button("button.primary", say("Download again", "重新下载"), download),
    id !== "builtin" &&
      (downloaded || downloading || model.error !== null) &&
      button("button", say("Delete", "删除"), remove),
  ];
  return h(
    "section.card.model",
    { "aria-label": id, "data-active": active },
    h("div.tags", h("h2", id), active && tag(say("in use", "使用中"), "good")),
    h("p.muted", model.description),
    h(
      "div.tags",
      facts.filter(Boolean).map((fact) => tag(fact)),
    ),
    model.notice && h("p.notice", model.notice),
    model.takesOver && h("p.notice", takeoverWarning(model, state)),
    model.error && h("p.notice.bad", model.error),
    wantsExport && [
      h("small.muted", say("It must first be exported to ONNX:", "需要先导出为 ONNX：")),
      snippet(`turnstream model export ${id}`),
    ],
    h("div.row.actions", actions),
  );
}

function takeoverWarning({ id, error }, { selectedModelId: now }) {
  const retry = say(
    "A worker tries this download again when it restarts, unless you delete it. ",
    "除非删除它，否则工作进程重启时会再次下载。",
  );
  return [
    error && retry,
    say(
      `Once it is downloaded, ${id} will take over from ${now}. To prevent that, press Keep on ${now}.`,
      `下载完成后，${id} 会取代 ${now}。如果不希望这样，请在 ${now} 上点“保持使用”。`,
    ),
  ];
}

function deletionQuestion(id, { activeModelId: active, successorModelId: successor }) {
  const question = say(`Delete ${id} from every worker?`, `从所有工作进程删除 ${id}？`);
  const follows = say(
    ` It is in use, so ${successor} will score all later turns.`,
    `它正在使用中，之后的对话将由 ${successor} 评分。`,
  );
  return id === active && successor ? question + follows : question;
}

function trialOf({ scores, modelId, latencyMs }) {
  const bars = scoreBars(say);
  bars.show(
    scores,
    Object.keys(scores).reduce((a, b) => (scores[b] >= scores[a] ? b : a)),
  );
  return h("div.stack", bars.element, h("small.muted", `${modelId} · ${milliseconds(latencyMs)}`));
}
