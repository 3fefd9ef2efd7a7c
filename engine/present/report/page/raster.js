// Draws the items straight into pixels. A million rectangles cost a canvas seconds; here the cost
// is one pass over the items in view and one over the pixels.

import { PAPER, RULE } from "./colours.js";
import { levelOffset, pixelTime, rowY, stage } from "./rows.js";
import { found } from "./search.js";
import { view } from "./state.js";
import { tierFor } from "./trace.js";

/**
 * @typedef {import("./trace.js").Tier} Tier
 * @typedef {import("./trace.js").Lane} Lane
 * @typedef {{text: string, x: number, y: number, width: number, dimmed: boolean}} Caption
 */

// How much of its colour a part loses. The legend in report.css shows the same shades.
const WAITING_FADE = 0.8;
const READY_FADE = 0.45;
const UNMATCHED_FADE = 0.86;
/** The strength of a pixel that an item barely touches: nothing is too small to see. */
const LEAST_STRENGTH = 0.4;
/** More lanes than this on one line of pixels would not change it much. */
const MOST_LANES_PER_LINE = 24;
/** Above any share of a pixel, so that a match of the search always gives the colour. */
const MATCH_WEIGHT = 4;
const OPAQUE = 0xff000000;

/** "#rrggbb" as a pixel, whose lowest byte is red. @param {string} colour */
function pixelOf(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return OPAQUE | red | (green << 8) | (blue << 16);
}

const PAPER_PIXEL = pixelOf(PAPER);

/** A colour over the paper. Red and blue share one product. @param {number} colour @param {number} strength From 0 to 1. */
function blended(colour, strength) {
  const own = (strength * 256 + 0.5) | 0;
  const redBlue = (colour & 0xff00ff) * own + (PAPER_PIXEL & 0xff00ff) * (256 - own);
  const green = (colour & 0xff00) * own + (PAPER_PIXEL & 0xff00) * (256 - own);
  return OPAQUE | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

/** One line of pixels, while the items of a level are added up in it. */
class Scanline {
  /** @param {number} width In device pixels. */
  constructor(width) {
    this.width = width;
    this.cover = new Float32Array(width);
    this.fade = new Float32Array(width);
    /** The item that covers most of a pixel gives it its colour. */
    this.lead = new Float32Array(width);
    this.colour = new Uint32Array(width);
    this.low = width;
    this.high = 0;
  }

  /** @param {number} left @param {number} right @param {number} density @param {number} colour @param {number} bonus */
  addWork(left, right, density, colour, bonus) {
    const first = Math.min(Math.floor(left), this.width - 1);
    const end = Math.max(Math.ceil(right), first + 1);
    for (let x = first; x < end; x++) {
      const share = (Math.min(right, x + 1) - Math.max(left, x)) * density + 1e-6;
      this.cover[x] += share;
      if (share + bonus > this.lead[x]) {
        this.lead[x] = share + bonus;
        this.colour[x] = colour;
      }
    }
    if (first < this.low) this.low = first;
    if (end > this.high) this.high = end;
  }

  /** @param {number} left @param {number} right @param {number} amount */
  addFade(left, right, amount) {
    const end = Math.min(Math.ceil(right), this.high);
    for (let x = Math.max(Math.floor(left), this.low); x < end; x++)
      this.fade[x] += (Math.min(right, x + 1) - Math.max(left, x)) * amount;
  }

  /** Writes the line at `offset` and empties it. @param {Uint32Array} pixels @param {number} offset @param {boolean} searching */
  flush(pixels, offset, searching) {
    for (let x = this.low; x < this.high; x++) {
      const cover = this.cover[x];
      if (cover === 0) continue;
      const solid = LEAST_STRENGTH + (1 - LEAST_STRENGTH) * Math.min(cover, 1);
      let strength = solid * (1 - Math.min(this.fade[x] / cover, WAITING_FADE));
      if (searching) strength *= this.lead[x] > MATCH_WEIGHT ? 1 / solid : 1 - UNMATCHED_FADE;
      pixels[offset + x] = blended(this.colour[x], strength);
    }
    for (const sums of [this.cover, this.fade, this.lead]) sums.fill(0, this.low, this.high);
    this.low = this.width;
    this.high = 0;
  }
}

/** The pixels of the whole canvas. */
export class Raster {
  /** @param {number} width @param {number} height Both in device pixels. */
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.left = Math.min(Math.round(stage.gutter * devicePixelRatio), width - 1);
    this.line = new Scanline(width - this.left);
    /** @type {Caption[]} */
    this.captions = [];
  }

  /** Clears to the paper, with a grid line at each x. @param {number[]} grid */
  clear(grid) {
    const { width, height } = this.image;
    this.captions = [];
    this.pixels.fill(PAPER_PIXEL, 0, width);
    for (const x of grid)
      this.pixels[Math.min(Math.round(x * devicePixelRatio), width - 1)] = pixelOf(RULE);
    for (let y = 1; y < height; y *= 2) this.pixels.copyWithin(y * width, 0, y * width);
  }

  /** @param {Tier} tier @param {Lane} lane @param {number} captionY NaN if the lane is too thin. */
  addWorkLane(tier, lane, captionY) {
    const { line } = this;
    const { start, length, count, name, colours } = tier;
    const [from, ratio] = [view.from, devicePixelRatio];
    const scale = line.width / (view.to - from);
    const tints = found.tints.get(tier);
    const [begin, end] = tier.within(lane, from, view.to);
    for (let i = begin; i < end; i++) {
      const left = Math.max((start[i] - from) * scale, 0);
      let right = Math.min((start[i] + length[i] - from) * scale, line.width);
      if (right < left) continue;
      const tint = tints ? tints[i] : 0;
      const wide = (right - left) / ratio;
      if (wide > 4 && right < line.width) right = Math.round(right) - 1;
      const density = count[i] === 1 ? 1 : tier.density(i);
      line.addWork(left, right, density, tint || colours[name[i]], tint ? MATCH_WEIGHT : 0);
      if (wide > 26 && !Number.isNaN(captionY)) {
        const text = count[i] > 1 ? `${count[i]} merged` : tier.label(i);
        const dimmed = tints !== undefined && !tint;
        this.captions.push({
          text,
          x: stage.gutter + left / ratio,
          y: captionY,
          width: wide,
          dimmed,
        });
      }
    }
  }

  /** @param {Tier} tier @param {Lane} lane */
  addWaitLane(tier, lane) {
    const scale = this.line.width / (view.to - view.from);
    const tints = found.tints.get(tier);
    const [begin, end] = tier.within(lane, view.from, view.to);
    for (let i = begin; i < end; i++) {
      const left = (tier.start[i] - view.from) * scale;
      const right = left + tier.length[i] * scale;
      if (tints?.[i]) {
        this.line.addWork(
          Math.max(left, 0),
          Math.min(right, this.line.width),
          1,
          tints[i],
          MATCH_WEIGHT,
        );
      } else if (tier.count[i] === 1) {
        const ready = right - tier.ready[i] * scale;
        this.line.addFade(left, ready, WAITING_FADE);
        this.line.addFade(ready, right, READY_FADE);
      } else if (tier.length[i] > 0) {
        const readyShare = tier.ready[i] / tier.length[i];
        this.line.addFade(
          left,
          right,
          (tier.density(i) - readyShare) * WAITING_FADE + readyShare * READY_FADE,
        );
      }
    }
  }

  /** Writes the scanline into the lines from `top` to `bottom`. @param {number} top @param {number} bottom */
  stamp(top, bottom) {
    const { width, height } = this.image;
    const { low, high } = this.line;
    const first = Math.max(top, 0) * width + this.left;
    this.line.flush(this.pixels, first, found.marks !== null);
    for (let y = Math.max(top, 0) + 1; y < Math.min(bottom, height) && low < high; y++)
      this.pixels.copyWithin(y * width + this.left + low, first + low, first + high);
  }

  /** @param {import("./rows.js").Row} row @param {import("./blocks.js").Cells} track */
  drawTrack(row, track) {
    const tier = tierFor(pixelTime());
    /** @param {number} level */
    const levelY = (level) => rowY(row) + levelOffset(track, row.open, level);
    let band = [0, 0];
    let lanesInBand = 0;
    for (const lane of tier.lanes.get(track.track) ?? []) {
      const [above, below] = [levelY(lane.lane >> 1), levelY((lane.lane >> 1) + 1)];
      const top = Math.floor(above * devicePixelRatio);
      const bottom = Math.max(
        Math.floor((below - (below - above >= 4 ? 1 : 0)) * devicePixelRatio),
        top + 1,
      );
      if (bottom <= 0 || top >= this.image.height) continue;
      if (top !== band[0] || lanesInBand === 0) {
        this.stamp(band[0], band[1]);
        [band, lanesInBand] = [[top, bottom], 0];
      }
      if (++lanesInBand > MOST_LANES_PER_LINE) continue;
      if (lane.lane & 1) this.addWaitLane(tier, lane);
      else this.addWorkLane(tier, lane, below - above >= 12 ? (above + below) / 2 : NaN);
    }
    this.stamp(band[0], band[1]);
  }
}
