// The items of the timeline, at each level of detail that the engine computed.

import {
  Table,
  groupBy,
  loadRecords,
  loadTable,
  lowerBound,
  preloadTables,
  run,
} from "./blocks.js";
import { channelsOf } from "./colours.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {{lane: number, begin: number, end: number}} Lane Its items are in order of their starts.
 */

export const UNNAMED = "(unnamed)";
const TYPES = ["span", "instance", "wait", "wait_state", "outer_wait"];
export const [SPAN, INSTANCE, WAIT, WAIT_STATE, OUTER_WAIT] = TYPES.keys();

/** All items, with those shorter than 2^scale ns merged. See engine/present/report/items.h. */
export class Tier {
  /** @param {Table} table @param {number} scale */
  constructor(table, scale) {
    this.table = table;
    this.scale = scale;
    this.rows = table.rows;
    this.track = table.numbers("track");
    this.lane = table.numbers("lane");
    this.start = table.numbers("start_ns");
    this.length = table.numbers("length_ns");
    this.name = table.numbers("name");
    this.category = table.numbers("category");
    this.count = table.numbers("count");
    this.gap = table.numbers("gap_ns");
    this.ready = table.numbers("ready_ns");
    this.colours = Uint32Array.from(table.words("name"), (name) => {
      const [red, green, blue] = channelsOf(name);
      return red | (green << 8) | (blue << 16);
    });
    this.type = new Uint8Array(this.rows);
    /** The latest stop so far in the lane, which ascends even where items overlap. */
    this.reach = new Float64Array(this.rows);
    /** @type {Map<number, Lane[]>} */
    this.lanes = new Map();
    this.findLanes();
  }

  findLanes() {
    const codes = this.table.numbers("type");
    const types = this.table.words("type").map((word) => TYPES.indexOf(word));
    for (let begin = 0, end = 0; begin < this.rows; begin = end) {
      const [track, lane] = [this.track[begin], this.lane[begin]];
      for (
        let reach = -Infinity;
        end < this.rows && this.track[end] === track && this.lane[end] === lane;
        end++
      ) {
        this.reach[end] = reach = Math.max(reach, this.stop(end));
        this.type[end] = types[codes[end]];
      }
      if (!this.lanes.get(track)?.push({ lane, begin, end }))
        this.lanes.set(track, [{ lane, begin, end }]);
    }
  }

  /** @param {number} item */
  stop(item) {
    return this.start[item] + this.length[item];
  }

  /** @param {number} item */
  label(item) {
    return this.table.text("name", item) || UNNAMED;
  }

  /** The share of an item's length that its pieces cover. @param {number} item */
  density(item) {
    return this.length[item] ? 1 - this.gap[item] / this.length[item] : 1;
  }

  /** The items of a lane that touch a stretch of time. @param {Lane} lane @param {number} from @param {number} to */
  within({ begin, end }, from, to) {
    const first = lowerBound(this.reach, from, begin, end);
    return [first, lowerBound(this.start, Math.floor(to) + 1, first, end)];
  }
}

export const trace = {
  /** @type {Cells[]} */
  tracks: [],
  /** @type {Map<number, Cells>} */
  trackAt: new Map(),
  /** @type {Map<number, Cells[]>} */
  nodes: new Map(),
  /** @type {Map<number, Cells>} */
  nodeAt: new Map(),
  path: new Table(""),
  iterations: new Table(""),
  /** The names of enclosing work, such as the main task. @type {Set<string>} */
  enclosing: new Set(),
  /** Those loaded so far, coarsest first. @type {Tier[]} */
  tiers: [],
  /** The finest tier. It has no rows until the tables after it are loaded too. */
  items: new Tier(new Table(""), 0),
  details: new Table(""),
  slack: new Table(""),
  operations: new Table(""),
  dependences: new Table(""),
};

/** Legion's main task and outside threads run for ever without being work. @param {Cells} kind */
export const isEnclosing = (kind) => run.format === "legion" && kind.covers_run > 0;

const [COARSEST_SCALE = 0, ...FINER_SCALES] = run.timeline?.scales ?? [];

/** The rows, the strips and the coarsest tier. */
export async function loadOutline() {
  const coarsest = `items_${COARSEST_SCALE}`;
  preloadTables(["results/kinds", "nodes", "path_steps", "results/iterations", coarsest]);
  trace.tracks = await loadRecords("timeline_rows");
  trace.trackAt = new Map(trace.tracks.map((track) => [track.track, track]));
  trace.nodes = groupBy(trace.tracks, (track) => track.node);
  trace.enclosing = new Set(
    (await loadRecords("results/kinds")).filter(isEnclosing).map((kind) => kind.name),
  );
  trace.nodeAt = new Map((await loadRecords("nodes")).map((node) => [node.node, node]));
  trace.path = await loadTable("path_steps");
  trace.iterations = await loadTable("results/iterations");
  trace.tiers.push(new Tier(await loadTable(coarsest), COARSEST_SCALE));
}

/** Calls `show` as each further tier arrives. @param {() => void} show */
export async function loadDetails(show) {
  for (const scale of FINER_SCALES) {
    trace.tiers.push(new Tier(await loadTable(`items_${scale}`), scale));
    show();
  }
  trace.details = await loadTable("details");
  trace.slack = await loadTable("item_slack");
  trace.operations = await loadTable("shown_operations");
  trace.dependences = await loadTable("dependences");
  trace.items = trace.tiers[trace.tiers.length - 1];
}

/** The coarsest tier whose merged items are no wider than a pixel or so. @param {number} pixelNs */
export function tierFor(pixelNs) {
  return (
    trace.tiers.find((tier) => 2 ** tier.scale <= pixelNs * 1.5) ??
    trace.tiers[trace.tiers.length - 1]
  );
}

/** @param {number} item */
export const isItem = (item) => item >= 0 && item < trace.items.rows;

/** A wait itself, and not its repeat on an enclosing span. @param {number} item */
export const isWait = (item) =>
  trace.items.type[item] === WAIT || trace.items.type[item] === WAIT_STATE;

/** @param {number} step */
export const isStep = (step) => step >= 0 && step < trace.path.rows;

/** When a finest item was created, became ready, started and stopped. @param {number} item */
export function timesOf(item) {
  const start = trace.items.start[item];
  const ready = start - trace.details.numbers("queued_ns")[item];
  const create = ready - trace.details.numbers("pending_ns")[item];
  return { create, ready, start, stop: trace.items.stop(item) };
}

/** The row of an operation, or -1. @param {number} id */
function operationRow(id) {
  const ids = trace.operations.numbers("op_id");
  const row = lowerBound(ids, id);
  return ids[row] === id ? row : -1;
}

/** The rows of an operation and of the slice and the launch that it is part of. @param {number} id */
export function lineageOf(id) {
  const rows = [];
  for (let row = operationRow(id); row >= 0 && rows.length < 3;) {
    rows.push(row);
    row = operationRow(trace.operations.numbers("owner_id")[row]);
  }
  return rows;
}

/** An operation's cell, or else that of the launch that it is part of. @param {number} id @param {string} column */
export function inheritedText(id, column) {
  return (
    lineageOf(id)
      .map((row) => trace.operations.text(column, row))
      .find(Boolean) ?? ""
  );
}
