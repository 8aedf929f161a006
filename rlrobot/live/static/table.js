// The table: a heat map of actions or values, or a world's values and arrows.
"use strict";

const ACTION_COLOURS = [[28, 126, 214], [116, 192, 252], [190, 197, 204], [255, 192, 120], [232, 89, 12]];
const VALUE_COLOURS = [[240, 140, 100], [255, 249, 219], [81, 180, 120]];
const BLANK = [241, 243, 245];

function blend(colours, share) {
  const place = Math.min(Math.max(share, 0), 1) * (colours.length - 1);
  const first = Math.min(Math.floor(place), colours.length - 2), rest = place - first;
  return colours[first].map((part, at) => part + (colours[first + 1][at] - part) * rest);
}
const css = (colour) => `rgb(${colour.map(Math.round)})`;

class TableView extends Surface {
  showsActions = true;

  show(table) {
    this.table = table;
    const known = table.values.flat().filter((value) => value !== null);
    [this.low, this.high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
    this.repaint();
  }

  // The lit cell is an element of its own, so that moving it paints nothing.
  light(cell) {
    this.cell = cell;
    const lamp = $("cell");
    lamp.hidden = !(cell && this.box);
    if (lamp.hidden) return;
    const { left, top, across, down } = this.box;
    lamp.style.width = `${across}px`;
    lamp.style.height = `${down}px`;
    lamp.style.transform = `translate(${left + cell[0] * across}px, ${top + cell[1] * down}px)`;
  }

  actionColour(action) {
    return blend(ACTION_COLOURS, action / Math.max(this.table.legend.length - 1, 1));
  }

  colour(row, column) {
    const { values, actions, shares, arrows, legend } = this.table, value = values[row][column];
    if (value === null) return arrows ? [73, 80, 87] : BLANK;
    if (arrows || !this.showsActions) {
      return blend(VALUE_COLOURS, this.high > this.low ? (value - this.low) / (this.high - this.low) : 0.5);
    }
    const even = legend.length > 1 ? 1 / legend.length : 0;
    const sureness = (shares[row][column] - even) / (1 - even);
    return blend([BLANK, this.actionColour(actions[row][column])], 0.12 + 0.88 * sureness);
  }

  paint(pen) {
    if (!this.table) return;
    const { values, arrows } = this.table, rows = values.length, columns = values[0].length;
    const [before, after, below] = (arrows ? [0, 0, 0] : [3.6, 4.6, 1.3]).map((at) => at * this.rem);
    let across = (this.width - before - after) / columns, down = (this.height - below) / rows;
    if (arrows) across = down = Math.min(across, down);
    const left = arrows ? (this.width - across * columns) / 2 : before;
    const top = arrows ? (this.height - down * rows) / 2 : 0;
    const gap = Math.min(Math.min(across, down) / 14, 3);
    this.box = { left, top, across, down };
    pen.textBaseline = "middle";
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) {
        const x = left + column * across, y = top + row * down;
        pen.fillStyle = css(this.colour(row, column));
        pen.fillRect(x + gap / 2, y + gap / 2, across - gap, down - gap);
        if (arrows) this.label(pen, row, column, x + across / 2, y + down / 2, across);
      }
    }
    if (!arrows) this.annotate(pen, this.width - after, this.height - below);
    this.light(this.cell);
  }

  label(pen, row, column, x, y, size) {
    const { values, arrows, marks } = this.table, value = values[row][column], arrow = arrows[row][column];
    const hasRoom = size > 2.4 * this.rem, mark = (marks?.[row][column] ?? "").replace("#", "");
    pen.fillStyle = pen.strokeStyle = value === null ? "white" : INK;
    pen.textAlign = "center";
    pen.font = `700 ${size * (hasRoom ? 0.2 : 0.55)}px ${FAMILY}`;
    if (hasRoom) pen.fillText(mark, x - 0.34 * size, y - 0.32 * size);
    else if (!arrow) pen.fillText(mark, x, y);
    if (hasRoom && value !== null) {
      pen.font = `${size * 0.2}px ${FAMILY}`;
      pen.fillText(rounded(+value.toFixed(2)), x, y + 0.3 * size);
    }
    if (!arrow || !(arrow[0] || arrow[1])) return;
    const half = size * (hasRoom ? 0.18 : 0.3), head = 0.7 * half;
    pen.save();
    pen.translate(x, y - (hasRoom ? 0.1 * size : 0));
    pen.rotate(Math.atan2(...arrow));
    pen.lineWidth = half / 4;
    pen.stroke(new Path2D(`M${-half} 0H${half}m${-head} ${-head}L${half} 0l${-head} ${head}`));
    pen.restore();
  }

  // The bins' edges along both axes, and the key to the colours.
  annotate(pen, right, bottom) {
    const { left, across, down } = this.box, { edges, legend } = this.table, rem = this.rem;
    pen.font = `${0.75 * rem}px ${FAMILY}`;
    pen.fillStyle = MUTED;
    const ticks = (values, size, room, write) => values.forEach((value, at) => {
      const fromEnd = Math.min(at, values.length - 1 - at), every = Math.ceil(room / size);
      const isClear = Math.abs(values.length - 1 - 2 * at) >= every || 2 * at === values.length - 1;
      if (fromEnd % every === 0 && isClear) write(rounded(+value.toFixed(4), 2), (at + 1) * size);
    });
    pen.textAlign = "center";
    ticks(edges[0], across, 3.2 * rem, (text, x) => pen.fillText(text, left + x, bottom + 0.75 * rem));
    pen.textAlign = "right";
    ticks(edges[1], down, 1.6 * rem, (text, y) => pen.fillText(text, left - 0.3 * rem, y, left - 0.3 * rem));

    const key = this.showsActions
      ? legend.map((name, action) => [name.replaceAll("-", "−"), this.actionColour(action)])
      : [0, 0.25, 0.5, 0.75, 1].map((share) =>
        [rounded(this.low + share * (this.high - this.low), 2), blend(VALUE_COLOURS, share)]);
    const line = Math.min(1.4 * rem, bottom / key.length);
    pen.textAlign = "left";
    key.reverse().forEach(([name, colour], at) => {
      const y = (bottom - line * key.length) / 2 + line * at;
      pen.fillStyle = css(colour);
      pen.fillRect(right + 0.6 * rem, y + 0.15 * line, 0.9 * rem, 0.7 * line);
      pen.fillStyle = INK;
      pen.fillText(name, right + 1.8 * rem, y + line / 2, 2.8 * rem);
    });
  }
}
