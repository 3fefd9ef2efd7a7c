// Sortable tables, laid out from the descriptions of the columns.

import { loadTable, maxOf, run } from "./blocks.js";
import { colourOf } from "./colours.js";
import { button, faint, make, nameLink, refill, swatch } from "./dom.js";
import { capitalised, showCount, showIn, showLabel, showSigned } from "./format.js";
import { isCause } from "./names.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {import("./blocks.js").ColumnInfo} ColumnInfo
 * @typedef {import("./blocks.js").Table} Table
 * @typedef {object} TableOptions
 * @property {string[]} [columns] The columns to show, in order; by default all.
 * @property {string} [sort] The column to sort by at first, which also gets bars.
 * @property {number} [limit] The rows to show at first.
 * @property {ColumnInfo[]} [derived] Columns that only `records` have.
 * @property {Cells[]} [records] Rows to show instead of the table's own.
 * @property {(name: string, cells: Cells) => void} [pick] What a click on a name or a line does.
 * @property {Record<string, string>} [headings] Words for some columns, in place of their names.
 */

const NUMBERED =
  /(^|_)(node|line|snapshot|id|rank|source|target|site|parent|index|waits_for|first_iteration|last_iteration)$/;
const LABELLED = new Set(["category", "pattern", "trend", "reason", "metric", "state", "phase"]);
const FLAGS = new Set(["growing", "changed", "outlier"]);
const PROSE = new Set(["description", "detail", "message", "text", "advice"]);
/** Each cell names its own multiple of the unit, such as ms or KiB. */
const QUANTITIES = new Map([
  ["ns", "time"],
  ["fraction", "%"],
]);
const NAMING = new Set(["name", "function", "provenance", "line", "cause", "input"]);

/** @param {ColumnInfo} column @param {Cells} cells */
function cellText({ name, encoding, unit }, cells) {
  const value = cells[name];
  if (name === "category" && value === "none") return "";
  if (encoding === "text") return LABELLED.has(name) ? showLabel(value) : value;
  if (FLAGS.has(name)) return value ? "yes" : "";
  if (encoding === "id") return value > 0xffffffffn ? `0x${value.toString(16)}` : String(value);
  if (value === -1 && (NUMBERED.test(name) || name === "first_offset")) return "–";
  if (NUMBERED.test(name)) return String(value);
  // A table of mixed figures gives each row its own unit.
  const own =
    unit || (/^(baseline|candidate|noise|delta|stalls|threshold)$/.test(name) && cells.unit);
  /** @param {number} figure */
  const show = (figure) => (name === "first_offset" ? showCount(figure) : showIn(figure, own));
  return name.startsWith("delta") ? showSigned(value, show) : show(value);
}

/** @param {ColumnInfo} column @param {Cells} cells @param {TableOptions} options */
function tableCell(column, cells, { pick, columns = [] }) {
  const isLead = columns[0] === column.name && !columns.some((name) => PROSE.has(name));
  const text = cellText(column, cells);
  if (column.encoding !== "text") return make("td", "number", text);
  if (PROSE.has(column.name)) return make("td", "prose", text);
  const named = NAMING.has(column.name);
  const isFindable = named && text !== "" && !isCause(text);
  const isWork = isFindable && (column.name === "name" || column.name === "function");
  const content = make(
    "div",
    "named",
    isWork && swatch(colourOf(text)),
    nameLink(text, isFindable && pick && (() => pick(text, cells))),
    isWork && cells.variant && cells.variant !== text && faint(cells.variant),
  );
  const cell = make("td", named && isLead ? "main" : "", named ? content : text);
  cell.title = text;
  return cell;
}

/** A column that says nothing in any row, as `line` for many logs, is not shown. @param {ColumnInfo} column @param {Cells[]} records */
const isFilled = ({ name }, records) =>
  records.some((cells) => cells[name] !== "" && !(cells[name] === -1 && NUMBERED.test(name)));

/** @param {any} a @param {any} b */
const ascending = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

/** @param {Table} table @param {TableOptions} options */
export function sortableTable(table, options = {}) {
  const all = [...table.info.columns, ...(options.derived ?? [])];
  const records = options.records ?? table.records();
  const columns =
    options.columns?.flatMap((name) =>
      all.filter((c) => c.name === name && isFilled(c, records)),
    ) ?? all;
  const barred = options.sort;
  const largest = barred ? maxOf(records, (cells) => cells[barred]) : 0;
  let { sort = "", limit = 10 } = options;
  let descending = true;
  const element = make("div", "table");

  /** @param {ColumnInfo} column */
  function heading({ name, encoding, description, unit }) {
    let label =
      options.headings?.[name] ?? capitalised(showLabel(name.replace(/_(ns|bytes)$/, "")));
    // A table with all its columns may have one figure as both a time and a size.
    if (!options.columns && unit) label += ` (${QUANTITIES.get(unit) ?? unit})`;
    const choose = () => {
      descending = sort === name ? !descending : encoding !== "text";
      sort = name;
      fill();
    };
    const cell = make("th", encoding === "text" ? "" : "number", button(label, choose));
    if (!options.columns) cell.append(make("code", "", name));
    cell.title = description;
    if (sort === name) cell.ariaSort = descending ? "descending" : "ascending";
    return cell;
  }

  /** @param {Cells} cells */
  function row(cells) {
    const shown = columns.map((column) => tableCell(column, cells, options));
    const bar = shown[columns.findIndex((column) => column.name === barred)];
    if (barred && bar && largest) {
      bar.classList.add("bar");
      bar.style.setProperty("--share", `${(100 * Math.max(cells[barred], 0)) / largest}%`);
    }
    return make("tr", "", ...shown);
  }

  function fill() {
    if (sort) records.sort((a, b) => ascending(a[sort], b[sort]) * (descending ? -1 : 1));
    const head = make("thead", "", make("tr", "", ...columns.map(heading)));
    const body = make("tbody", "", ...records.slice(0, limit).map(row));
    const more = () => {
      limit *= 5;
      fill();
    };
    const left = records.length - limit;
    refill(
      element,
      make("table", "", head, body),
      left > 0 && make("p", "", button(`${showCount(left)} more…`, more, "link")),
      table.rows < table.info.allRows && cutNote(table),
    );
  }

  fill();
  return element;
}

/** @param {Table} table */
function cutNote({ rows, info }) {
  const held = `This page holds ${showCount(rows)} of the ${showCount(info.allRows)} rows`;
  return make("p", "faint", `${held}; tracesweep export gives them all.`);
}

/** Every table of the file, each decoded when it is opened. */
export function allTables() {
  const stored = Object.entries(run.tables).filter(([name]) => name.includes("/"));
  return stored.map(([name, info]) => {
    const note = faint(`${info.description} (${showCount(info.allRows)})`);
    const element = make("details", "card", make("summary", "", make("b", "", `/${name}`), note));
    const open = async () => element.append(sortableTable(await loadTable(name), { limit: 20 }));
    element.addEventListener("toggle", open, { once: true });
    return element;
  });
}
