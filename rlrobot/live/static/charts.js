// The scrolling signals and the learning curve, drawn by uPlot.
"use strict";

const KEPT_ROWS = 2000;
const SHOWN_UNITS = { rad: ["°", 180 / Math.PI], "rad/s": ["°/s", 180 / Math.PI], s: [" ms", 1000] };

function chart(holder, options) {
  const bare = { width: 1, height: 1, legend: { show: false }, cursor: { show: false } };
  const plot = new uPlot({ ...bare, ...options }, options.series.map(() => []), holder);
  const observer = new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (width) plot.setSize({ width, height });
  });
  observer.observe(holder);
  plot.hooks.destroy = [() => observer.disconnect()];
  return plot;
}

function element(tag, className, parent, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

// A value in the unit that people read it in.
function inUnits(value, name, unit) {
  const [shown, factor] = (unit !== "s" || name === "delay_s") && SHOWN_UNITS[unit] || [` ${unit}`, 1];
  const size = Math.abs(value * factor), decimals = Number.isInteger(size) || size >= 100 ? 0 : size >= 10 ? 1 : 2;
  const digits = unit === "m" ? 3 : shown.startsWith("°") ? 1 : decimals;
  return `${(value * factor).toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−")}${shown}`;
}

class Signals {
  strips = [];

  lay({ signals, window }) {
    for (const { plot } of this.strips) plot.destroy();
    $("strips").replaceChildren();
    this.window = window;
    this.columns = [[], ...signals.map(() => [])];
    this.strips = signals.map(([name, unit], at) => this.strip(name, unit, at));
  }

  strip(name, unit, at) {
    const row = element("div", "strip", $("strips")), suffix = `_${unit.replace(/[/ ]/g, "_").toLowerCase()}`;
    element("span", "name", row, (name.endsWith(suffix) ? name.slice(0, -suffix.length) : name).replaceAll("_", " "));
    const value = element("span", "value", row);
    const colour = [SECOND, ACCENT, INK, "#2f9e44", "#9c36b5", "#0c8599"][at % 6];
    const plot = chart(element("div", "", element("div", "fill", row)), {
      padding: [4, 2, 4, 0],
      pxAlign: false,
      axes: [{ show: false }, { show: false }],
      scales: {
        x: { time: false, range: (_, first, last) => [last - this.window, last] },
        y: { range: (_, low, high) => (low || high ? [Math.min(low, 0), Math.max(high, 0)] : [-1, 1]) },
      },
      series: [{}, { stroke: colour, fill: `${colour}1a`, width: rem() / 11, points: { show: false } }],
    });
    return { name, unit, value, plot };
  }

  add(rows, follows) {
    if (!follows) this.columns = this.columns.map(() => []);
    const { columns } = this, [times] = columns;
    for (const row of rows) row.forEach((value, at) => columns[at].push(value));
    const old = Math.max(times.findIndex((time) => time >= times.at(-1) - this.window), times.length - KEPT_ROWS);
    for (const column of columns) column.splice(0, old);
    this.strips.forEach(({ name, unit, value, plot }, at) => {
      const column = columns[at + 1], latest = column.at(-1) ?? column.at(-2);
      plot.setData([times, column]);
      setText(value, latest == null ? "–" : inUnits(latest, name, unit));
    });
  }
}

class Curve {
  constructor() {
    const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
    const axis = (stroke, more) => ({
      stroke, font: `${Math.round(0.75 * rem())}px ${FAMILY}`, size: 3.2 * rem(), space: 2 * rem(),
      ticks: { show: false }, grid: { stroke: RULE, width: 1 },
      values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : compact.format(tick).replace("-", "−"))),
      ...more,
    });
    const line = (stroke, scale) => ({ stroke, scale, width: rem() / 8, points: { size: rem() / 3, fill: stroke } });
    const decades = (_, __, low, high) => [...Array(13).keys()].map((power) => 10 ** power).filter((at) => low <= at && at <= high);
    this.plot = chart($("curve"), {
      padding: [8, 0, 0, 0],
      scales: { x: { time: false, distr: 3, range: (_, first, last) => [first < 10 ? 1 : first, Math.max(last, 10)] } },
      axes: [
        axis(MUTED, { size: 1.5 * rem(), splits: decades, filter: (_, ticks) => ticks }),
        axis(SECOND, { scale: "steps" }),
        axis(ACCENT, { scale: "reward", side: 1, grid: { show: false } }),
      ],
      series: [{}, line(SECOND, "steps"), line(ACCENT, "reward")],
    });
  }

  show({ episodes, falls, series }) {
    setText($("episodes"), episodes.toLocaleString("en"));
    setText($("falls"), falls.toLocaleString("en"));
    this.plot.setData(series);
  }
}
