// What the panels share. Text from a run only ever goes into textContent or onto a canvas.
"use strict";

const INK = "#22303c", ACCENT = "#d9480f", SECOND = "#1c7ed6", MUTED = "#66727e", RULE = "#e2e6ea";
const FAMILY = "Inter, system-ui, sans-serif";

const $ = (id) => document.getElementById(id);
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const rounded = (value, digits = 3) => String(+value.toPrecision(digits)).replace("-", "−");

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A canvas that is as sharp as the screen, and is painted again whenever its size changes.
class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(([{ contentRect: { width, height } }]) => {
      Object.assign(this, { width, height, rem: rem() });
      canvas.width = width * devicePixelRatio;
      canvas.height = height * devicePixelRatio;
      this.repaint();
    }).observe(canvas);
  }

  repaint() {
    if (!this.width) return;
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, this.width, this.height);
    this.pen.lineCap = this.pen.lineJoin = "round";
    this.paint(this.pen);
  }
}
