// The robot: the shapes of rlrobot/plots/scene.py.
"use strict";

class SceneView extends Surface {
  show(scene) {
    this.scene = scene;
    this.repaint();
  }

  // How far from the target's lowest to its highest this point of the canvas is.
  shareAt(offsetX) {
    const ghost = this.scene?.ghost;
    if (!ghost?.length) return null;
    const x = (shape) => this.place(shape.centre ?? shape.points.at(-1))[0];
    const [low, high] = [0, 1].map((end) => ghost.reduce((sum, at) => sum + x(at[end]), 0) / ghost.length);
    return low === high ? null : (offsetX - low) / (high - low);
  }

  paint(pen) {
    if (!this.scene) return;
    const { shapes, ghost = [], view: [left, right, bottom, top] } = this.scene;
    const scale = Math.min(this.width / (right - left), this.height / (top - bottom));
    this.place = ([x, y]) => [
      this.width / 2 + (x - (left + right) / 2) * scale,
      this.height / 2 - (y - (top + bottom) / 2) * scale,
    ];
    for (const [, , shape] of ghost) this.draw(pen, { ...shape, colour: "#d0ebff" }, scale);
    for (const shape of shapes) this.draw(pen, shape, scale);
  }

  draw(pen, shape, scale) {
    pen.fillStyle = pen.strokeStyle = shape.colour;
    pen.beginPath();
    if (shape.kind === "Line") {
      for (const point of shape.points) pen.lineTo(...this.place(point));
      pen.lineWidth = shape.width * scale;
      pen.stroke();
    } else if (shape.kind === "Circle") {
      pen.arc(...this.place(shape.centre), Math.abs(shape.radius) * scale, 0, 2 * Math.PI);
      pen.fill();
    } else if (shape.kind === "Box") {
      const [x, y] = this.place(shape.centre), width = shape.width * scale, height = shape.height * scale;
      const corner = Math.min(Math.abs(width), Math.abs(height)) / 8;
      pen.roundRect(x - width / 2, y - height / 2, width, height, corner);
      pen.fill();
    } else {
      pen.font = `${shape.size * scale}px ${FAMILY}`;
      pen.textAlign = shape.centred ? "center" : "left";
      pen.fillText(shape.text, ...this.place(shape.at));
    }
  }
}
