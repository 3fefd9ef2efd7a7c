// Reads the tables that engine/present/report/pack.c put into the page.

/**
 * @typedef {{name: string, encoding: string, unit: string, description: string}} ColumnInfo
 * @typedef {{rows: number, allRows: number, description: string, columns: ColumnInfo[]}} TableInfo
 * @typedef {Record<string, any>} Cells
 * @typedef {object} TimelineInfo
 * @property {number} pieces
 * @property {number} levelLimit
 * @property {number} tracksLeftOut
 * @property {number} firstStart
 * @property {number[]} scales
 * @typedef {object} Index
 * @property {string} version
 * @property {string} format
 * @property {number} isDiff
 * @property {number} hasTrace
 * @property {number} complete
 * @property {number} records
 * @property {number} start
 * @property {number} stop
 * @property {number} sliceItems The most items that a slice may have.
 * @property {string} runPath
 * @property {string} slice What part of which run this is; empty for a whole run.
 * @property {number} isOld Whether the run was stored by a release that found no findings.
 * @property {{name: string, factor: number, predicted_ns: number}[]} [speedCurves]
 * @property {string} [whyNoPredictions]
 * @property {number} treeEntriesLeftOut
 * @property {TimelineInfo} [timeline]
 * @property {Record<string, TableInfo>} tables
 */

/** @type {Index} */
export const run = JSON.parse(document.getElementById("index")?.textContent ?? "");

const parsed = new Promise((done) => document.addEventListener("DOMContentLoaded", done));

/** @param {string} id */
async function inflateBlock(id) {
  // The script runs before the large blocks at the end of the file have been parsed.
  if (!document.getElementById(id)?.nextSibling) await parsed;
  const element = document.getElementById(id);
  if (!element?.nextSibling) throw new Error("the file is cut short");
  const text = atob(element.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Fills `values`, and returns where their bytes end.
 * @param {Uint8Array} bytes @param {number} at @param {Float64Array} values
 * @param {boolean} differences
 */
function readIntegers(bytes, at, values, differences) {
  const first = at;
  /** The rows that have a further byte. */
  const longer = new Int32Array(values.length);
  let count = 0;
  // The code's lowest bit is kept apart, so that the rest stays exact in a double.
  for (let i = 0; i < values.length; i++) {
    const byte = bytes[at++];
    values[i] = (byte & 127) >> 1;
    longer[count] = i;
    count += byte >> 7;
  }
  for (let weight = 64; count > 0; weight *= 128) {
    const rows = count;
    count = 0;
    for (let k = 0; k < rows; k++) {
      const byte = bytes[at++];
      values[longer[k]] += (byte & 127) * weight;
      longer[count] = longer[k];
      count += byte >> 7;
    }
  }
  for (let i = 0, base = 0; i < values.length; i++) {
    const isPositive = bytes[first + i] & 1;
    if (!isPositive && values[i] === 0) {
      values[i] = -1;
    } else {
      values[i] = isPositive ? base + values[i] : base - values[i];
      if (differences) base = values[i];
    }
  }
  return at;
}

/** A table by columns. One that the page does not hold has no rows. */
export class Table {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.info = run.tables[name] ?? { rows: 0, allRows: 0, description: "", columns: [] };
    this.rows = this.info.rows;
    /** @type {Map<string, Float64Array>} */
    this.values = new Map();
    /** @type {Map<string, string[]>} */
    this.dictionaries = new Map();
    /** @type {Map<string, BigUint64Array>} */
    this.wide = new Map();
  }

  /** @param {ColumnInfo} column */
  async decode({ name, encoding }) {
    const bytes = await inflateBlock(`${this.name}/${name}`);
    if (encoding === "id") return void this.wide.set(name, new BigUint64Array(bytes.buffer));
    if (encoding === "real") return void this.values.set(name, new Float64Array(bytes.buffer));
    let at = 0;
    if (encoding === "text") {
      const count = new Float64Array(1);
      const first = (at = readIntegers(bytes, 0, count, false));
      for (let i = 0; i < count[0]; i++) at = bytes.indexOf(0, at) + 1;
      const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      this.dictionaries.set(name, decoder.decode(bytes.subarray(first, at - 1)).split("\0"));
    }
    const values = new Float64Array(this.rows);
    readIntegers(bytes, at, values, encoding === "differences");
    this.values.set(name, values);
  }

  /** For a text column, each row's place among its words. @param {string} column */
  numbers(column) {
    return this.values.get(column) ?? new Float64Array(0);
  }

  /** @param {string} column */
  words(column) {
    return this.dictionaries.get(column) ?? [];
  }

  /** @param {string} column */
  ids(column) {
    return this.wide.get(column) ?? new BigUint64Array(0);
  }

  /** @param {string} column @param {number} row */
  text(column, row) {
    return this.words(column)[this.numbers(column)[row]];
  }

  /** @param {number} row @returns {Cells} */
  record(row) {
    /** @type {Cells} */
    const cells = {};
    for (const { name, encoding } of this.info.columns) {
      if (encoding === "text") cells[name] = this.text(name, row);
      else cells[name] = encoding === "id" ? this.ids(name)[row] : this.numbers(name)[row];
    }
    return cells;
  }

  records() {
    return Array.from({ length: this.rows }, (_, row) => this.record(row));
  }
}

/** @type {Map<string, Promise<Table>>} */
const loadedTables = new Map();

/** The longest critical path that a page holds by default. The first picture needs it. */
const MOST_ROWS_AT_ONCE = 250000;

let lastPause = 0;

/** Lets the browser paint and take input, unless it has just done so. */
export async function yieldToBrowser() {
  if (performance.now() - lastPause < 25) return;
  // Unlike a timer, a message is not held back while the tab is hidden.
  const channel = new MessageChannel();
  channel.port2.postMessage(0);
  await new Promise((done) => (channel.port1.onmessage = done));
  channel.port1.close();
  lastPause = performance.now();
}

/** @param {string} name */
async function decodeTable(name) {
  const table = new Table(name);
  if (table.rows <= MOST_ROWS_AT_ONCE) {
    // Side by side, since each wait in turn would queue behind the parsing of the large blocks.
    await Promise.all(table.info.columns.map((column) => table.decode(column)));
    return table;
  }
  for (const column of table.info.columns) {
    await table.decode(column);
    await yieldToBrowser();
  }
  return table;
}

/** @param {string} name */
export function loadTable(name) {
  const table = loadedTables.get(name) ?? decodeTable(name);
  loadedTables.set(name, table);
  return table;
}

/** Starts on tables that will be awaited one by one, so that they load side by side. @param {string[]} names */
export function preloadTables(names) {
  // Whoever awaits a table hears of its failure.
  for (const name of names) loadTable(name).catch(() => {});
}

/** @param {string} name */
export async function loadRecords(name) {
  return (await loadTable(name)).records();
}

/**
 * The first index in [low, high) whose value is at least `value`, or high.
 * @param {ArrayLike<number>} sorted @param {number} value
 */
export function lowerBound(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @template T, K
 * @param {Iterable<T>} things @param {(thing: T) => K} keyOf @returns {Map<K, T[]>}
 */
export function groupBy(things, keyOf) {
  const groups = new Map();
  for (const thing of things) {
    const key = keyOf(thing);
    if (!groups.get(key)?.push(thing)) groups.set(key, [thing]);
  }
  return groups;
}

/** @template T @param {T[]} things @param {(thing: T) => number} valueOf */
export function sumOf(things, valueOf) {
  return things.reduce((sum, thing) => sum + valueOf(thing), 0);
}

/** @template T @param {T[]} things @param {(thing: T) => number} valueOf */
export function maxOf(things, valueOf) {
  return things.reduce((most, thing) => Math.max(most, valueOf(thing)), 0);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
