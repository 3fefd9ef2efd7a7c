// Who sent how much to whom, as a heat map.

import { groupBy, loadRecords, loadTable, maxOf, sumOf } from "./blocks.js";
import { heatMap, put } from "./charts.js";
import { choiceCard, make, tip } from "./dom.js";
import { showBytes, showCount, showTime } from "./format.js";

/**
 * @typedef {{source: number, target: number, count: number, bytes: number, time?: number}} Flow
 * @typedef {{title: string, labels: string[], flows: Flow[]}} Matrix
 */

/** Beyond this the labels do not fit, and the matrix by node takes over. */
const MOST_MEMORIES = 48;

/** @param {string} title @param {string} table @returns {Promise<Matrix>} */
async function nodeMatrix(title, table) {
  const cells = await loadRecords(table);
  const nodes = [...new Set(cells.flatMap((cell) => [cell.source, cell.target]))];
  nodes.sort((a, b) => a - b);
  const block = cells[0]?.block;
  return {
    title,
    labels: nodes.map((node) => (block > 1 ? `${node}–${node + block - 1}` : `node ${node}`)),
    flows: cells.map(({ source, target, count, bytes }) => ({
      source: nodes.indexOf(source),
      target: nodes.indexOf(target),
      count,
      bytes,
    })),
  };
}

/** @returns {Promise<Matrix>} */
async function memoryMatrix() {
  const table = await loadTable("results/copy_matrix");
  const cells = table.records();
  const ends = cells.flatMap((cell) =>
    ["source", "target"].map((end) => ({
      id: cell[end],
      label: `n${cell[`${end}_node`]} ${cell[`${end}_kind`]}`,
    })),
  );
  const memories = [...groupBy(ends, (end) => end.id).values()].map(([first]) => first);
  memories.sort((a, b) => (a.id < b.id ? -1 : 1));
  const usable = memories.length <= MOST_MEMORIES && table.rows === table.info.allRows;
  const alike = groupBy(memories, (memory) => memory.label);
  /** @param {bigint} id */
  const place = (id) => memories.findIndex((memory) => memory.id === id);
  return {
    title: "Copies, by memory",
    labels: memories.map((memory) => {
      const peers = alike.get(memory.label) ?? [];
      return peers.length > 1 ? `${memory.label} ${peers.indexOf(memory)}` : memory.label;
    }),
    flows: (usable ? cells : []).map(({ source, target, count, bytes, time_ns: time }) => ({
      source: place(source),
      target: place(target),
      count,
      bytes,
      time,
    })),
  };
}

/** @param {Matrix} matrix @param {"bytes" | "count"} measure */
function matrixChart({ title, labels, flows }, measure) {
  const side = labels.length;
  const cells = new Map(flows.map((flow) => [flow.source * side + flow.target, flow]));
  const most = maxOf(flows, (flow) => flow[measure]) || 1;
  const show = measure === "bytes" ? showBytes : showCount;
  /** @param {number} row @param {number} column */
  const figure = (row, column) => cells.get(row * side + column)?.[measure] ?? NaN;
  const canvas = heatMap({
    label: title,
    rows: labels,
    columns: side,
    value: (row, column) => 0.08 + (0.92 * figure(row, column)) / most,
    text: (row, column) => (Number.isNaN(figure(row, column)) ? "" : show(figure(row, column))),
    spot(row, column) {
      const { count = 0, bytes = 0, time = 0 } = cells.get(row * side + column) ?? {};
      return {
        tip: tip(`${labels[row]} → ${labels[column]}`, [
          ["Count", showCount(count)],
          ["Size", bytes > 0 && showBytes(bytes)],
          ["Time", time > 0 && showTime(time)],
          ["Bandwidth", time > 0 && `${showBytes((bytes / time) * 1e9)}/s`],
        ]),
      };
    },
    axis(pen, { left, right, bottom }) {
      const wide = (right - left) / side;
      const every = Math.ceil(64 / wide);
      for (let c = 0; c < side; c += every)
        put(pen, labels[c].split("–")[0], left + (c + 0.5) * wide, bottom + 12, {
          align: "center",
          width: wide * every - 4,
        });
    },
  });
  return [canvas, make("div", "faint", `From row to column; the strongest blue is ${show(most)}.`)];
}

export async function matrixCard() {
  const byMemory = await memoryMatrix();
  const byNode = await nodeMatrix("Copies, by node", "copy_matrix");
  const messages = await nodeMatrix("Messages", "message_matrix");
  const choices = [byMemory, byNode, messages].flatMap((matrix) =>
    /** @type {const} */ (["bytes", "count"])
      .filter((measure) => sumOf(matrix.flows, (flow) => flow[measure]) > 0)
      .map((measure) => ({ matrix, measure })),
  );
  const offered = choices.map(({ matrix, measure }) => ({
    label: `${matrix.title}: ${measure}`,
    draw: () => matrixChart(matrix, measure),
  }));
  const note = offered.length === 1 ? offered[0].label : "";
  return choiceCard({ title: "Traffic", note, half: true }, offered);
}
