// Asks for frames, hands them to the panels, and sends back what the user does.
"use strict";

const LONG_BANNER = 60, GENTLE_POKE = 0.5, SPEED_DETENT = 0.12;
const scene = new SceneView($("scene")), table = new TableView($("map"));
const signals = new Signals(), curve = new Curve();
const link = new WebSocket(`ws://${location.host}/frames${location.search}`);
let layout = {}, latest = {}, held = null;

function send(command, value = null) {
  if (link.readyState === WebSocket.OPEN) link.send(JSON.stringify([command, value]));
}

function lay(given) {
  layout = given;
  const { title, source, target, position } = layout;
  document.title = `${title} · rlrobot`;
  setText($("title"), title);
  setText($("source"), source);
  setText($("stop"), layout.paced ? "Stop" : "Stop motor");
  setText($("window"), `the last ${rounded(layout.window, 2)} s`);
  const shown = {
    robot: layout.drawn, table: false,
    pacing: layout.paced, poking: layout.pokes, aiming: target, seeking: position,
  };
  for (const [id, isShown] of Object.entries(shown)) $(id).hidden = !isShown;
  $("speed").max = layout.learning ? 6 : 2;
  if (target) [$("target").min, $("target").max] = target;
  if (position) [$("position").min, $("position").max] = position;
  $("scene").classList.toggle("aims", !!target);
  scene.show(null);
  signals.lay(layout);
}

function showWords({ instruction, fault, ending, note, progress: [done, total, status] }) {
  const text = fault ?? (ending ? "" : instruction), banner = $("banner");
  if (banner.dataset.text !== text) {
    banner.dataset.text = text;
    banner.replaceChildren();
    text.split("`").forEach((part, at) => element(at % 2 ? "code" : "span", "", banner, part));
  }
  banner.hidden = !text;
  banner.classList.toggle("fault", !!fault);
  banner.classList.toggle("long", text.length > LONG_BANNER);
  const whole = (count) => Math.round(count).toLocaleString("en");
  const share = total ? `${whole(done)} of ${whole(total)}` : "";
  setText($("status"), [share, status, note].filter(Boolean).join("  ·  "));
  $("progress").value = total ? done / total : 0;
  if (ending) setText($("source"), ending.toLowerCase());
}

function showSlider(id, value, text) {
  if (held !== id) $(id).value = value;
  setText($(`${id}-text`), text);
}

function showControls({ speed, paused, ramps, target, position }) {
  if (speed !== undefined) {
    const times = `${Number(speed?.toPrecision(2)).toLocaleString("en")}×${ramps ? " ↗" : ""}`;
    const text = speed === null ? "full speed" : speed === 1 ? "real time" : times;
    showSlider("speed", speed === null ? $("speed").max : Math.log10(speed), text);
    setText($("pause"), paused ? "Play" : "Pause");
  }
  if (target != null) showSlider("target", target, inUnits(target, ...layout.target.slice(2)));
  if (position != null) showSlider("position", position, `${position.toFixed(2)} s`);
}

function showTable(given) {
  const [stage, stages] = given.stage, features = JSON.stringify(given.features);
  $("table").hidden = false;
  $("choices").hidden = !given.features;
  setText($("stage"), stages > 1 ? `${stage + 1} of ${stages}` : given.arrows ? "values and best actions" : "");
  if (given.features) {
    [$("across"), $("up")].forEach((select, axis) => {
      if (select.dataset.features !== features) {
        select.replaceChildren(...given.features.map(([number, name]) => new Option(name, number)));
        select.dataset.features = features;
      }
      if (document.activeElement !== select) select.value = given.axes[axis];
    });
  }
  table.show(given);
}

link.onopen = () => send("next");
link.onmessage = ({ data }) => {
  const frame = (latest = JSON.parse(data));
  send("next");
  if (frame.layout) lay(frame.layout);
  showWords(frame);
  showControls(frame);
  setText($("caption"), frame.caption ?? "");
  if (frame.scene) scene.show(frame.scene);
  if (frame.rows) signals.add(frame.rows, frame.follows);
  if (frame.table) showTable(frame.table);
  table.light(frame.cell);
  if (frame.curve !== undefined) $("learning").hidden = !frame.curve;
  if (frame.curve) curve.show(frame.curve);
};
link.onclose = () => {
  for (const control of document.querySelectorAll("nav :is(button, input), select, #stop")) control.disabled = true;
  if (latest.ending) return;
  const fault = "This page has lost rlrobot, and can no longer stop it. Reload, or look at the terminal.";
  showWords({ progress: [], ...latest, fault, ending: "disconnected" });
};

const poke = (way) => (event) => send("poke", way * (event.shiftKey ? 1 : GENTLE_POKE));
const clicks = {
  stop: () => send("stop"),
  pause: () => send("pause", !latest.paused),
  step: () => send("step"),
  "poke-left": poke(-1),
  "poke-right": poke(1),
};
for (const [id, act] of Object.entries(clicks)) $(id).onclick = act;

addEventListener("keydown", (event) => {
  const id = { Escape: "stop", " ": "pause", ".": "step", ArrowLeft: "poke-left", ArrowRight: "poke-right" }[event.key];
  const isTaken = event.target.matches(id === "pause" ? "button, select" : "input, select");
  if (!id || event.altKey || event.metaKey || (isTaken && id !== "stop")) return;
  event.preventDefault();
  clicks[id](event);
});

$("speed").oninput = ({ target: { valueAsNumber: power, max } }) =>
  send("speed", power >= max ? null : Math.abs(power) < SPEED_DETENT ? 1 : 10 ** power);
$("target").oninput = ({ target }) => send("target", target.valueAsNumber);
$("position").oninput = ({ target }) => send("seek", target.valueAsNumber);
addEventListener("pointerdown", ({ target }) => (held = target.id));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (held = null));

$("scene").onpointerdown = $("scene").onpointermove = ({ buttons, offsetX }) => {
  const share = buttons ? scene.shareAt(offsetX) : null;
  if (share !== null) send("target", layout.target[0] + share * (layout.target[1] - layout.target[0]));
};

$("across").onchange = $("up").onchange = () => send("axes", [+$("across").value, +$("up").value]);
$("actions").onclick = $("values").onclick = ({ target }) => {
  table.showsActions = target.id === "actions";
  for (const id of ["actions", "values"]) $(id).ariaPressed = id === target.id;
  table.repaint();
};
