// What is wrong with the run, in words, and the tables behind that.

import { groupBy, loadRecords, loadTable, run, sumOf } from "./blocks.js";
import { tableCard } from "./cards.js";
import { button, card, choiceCard, faint, make, meter } from "./dom.js";
import { capitalised, showLabel, showShare, showTime } from "./format.js";
import { visitName, visitPlace } from "./places.js";
import { sortableTable } from "./tables.js";

/** @typedef {import("./blocks.js").Cells} Cells */

/** Each efficiency, how deep it lies in the POP centre's tree of products, and what lowers it. */
const EFFICIENCIES = [
  { metric: "parallel", depth: 0, meaning: "the share of all time that was useful work" },
  { metric: "load_balance", depth: 1, meaning: "lost when some have more work than others" },
  { metric: "communication", depth: 1, meaning: "lost when even the busiest waits" },
  { metric: "serialisation", depth: 2, meaning: "lost to waiting for others' work" },
  { metric: "transfer", depth: 2, meaning: "lost to moving data" },
];

/** @param {Cells} finding */
function findingEntry(finding) {
  const share = finding.cost_ns / (run.stop - run.start);
  const kind = capitalised(showLabel(finding.kind));
  const cost =
    finding.cost_ns > 0
      ? [make("b", "", showTime(finding.cost_ns)), meter(share), faint(kind)]
      : [make("b", "", kind)];
  const visit = visitPlace;
  return make(
    "li",
    "",
    make("div", "cost", ...cost),
    make("div", "", make("p", "", finding.text), make("p", "faint", finding.advice)),
    visit && button("Show in timeline", () => visit(finding)),
  );
}

export async function findingsCard() {
  const findings = await loadRecords("results/findings");
  const list = make("ol", "findings", ...findings.map(findingEntry));
  return findings.length > 0 && card({ title: "Findings", note: "most important first" }, list);
}

/** @param {Cells[]} figures */
function efficiencyTable(figures) {
  const rows = EFFICIENCIES.flatMap(({ metric, depth, meaning }) => {
    const value = figures.find((figure) => figure.metric === metric)?.value;
    if (!Number.isFinite(value)) return [];
    const name = make("td", "", capitalised(showLabel(metric)));
    name.style.paddingLeft = `${8 + 14 * depth}px`;
    const figure = make("td", "number", showShare(value));
    return make(
      "tr",
      "",
      name,
      figure,
      make("td", "", meter(value)),
      make("td", "prose faint", meaning),
    );
  });
  return [make("div", "table", make("table", "efficiency", make("tbody", "", ...rows)))];
}

export async function efficiencyCard() {
  const whole = await loadRecords("results/efficiency");
  const loop = await loadRecords("results/iteration_efficiency");
  const note = "each is the product of those under it";
  return choiceCard({ title: "Efficiency", note, half: true }, [
    whole.length > 0 && { label: "first to last work", draw: () => efficiencyTable(whole) },
    loop.length > 0 && { label: "iterations only", draw: () => efficiencyTable(loop) },
  ]);
}

export async function delaysCard() {
  const delays = await loadTable("results/delays");
  const records = delays
    .records()
    .map((row) => ({ ...row, waiting_ns: row.direct_ns + row.indirect_ns }));
  const description = "All the waiting that it caused, summed over those who waited";
  const options = {
    columns: ["name", "node", "waiting_ns", "direct_ns", "indirect_ns"],
    derived: [{ name: "waiting_ns", encoding: "integer", unit: "ns", description }],
    records,
    sort: "waiting_ns",
    limit: 6,
    pick: visitName,
  };
  return tableCard("delays", { title: "Who caused the waiting", half: true }, options);
}

/** The sums of some columns over the rows that have the same key. @param {Cells[]} records @param {string[]} keys @param {string[]} columns */
export function summedBy(records, keys, columns) {
  const groups = groupBy(records, (row) => keys.map((key) => row[key]).join("\0"));
  return [...groups.values()].map((alike) => {
    const sums = columns.map((column) => [column, sumOf(alike, (row) => row[column])]);
    return /** @type {Cells} */ ({ ...alike[0], ...Object.fromEntries(sums) });
  });
}

export async function memoryLinesCard() {
  const table = await loadTable("results/memory_lines");
  const records = table
    .records()
    .sort((a, b) => b.growth_bytes - a.growth_bytes || b.peak_bytes - a.peak_bytes);
  if (!records.some((row) => row.line || row.name)) return null;
  const isMassif = run.format === "massif";
  const options = {
    columns: ["line", "name", "node", "peak_bytes", "final_bytes", "growing"],
    headings: {
      node: isMassif ? "Process" : "Node",
      peak_bytes: "At the peak",
      final_bytes: isMassif ? "In the last tree" : "Held at the end",
    },
    records: records.map((row) => ({ ...row, line: row.line || "(no line)" })),
    limit: 6,
    pick: visitName,
  };
  const heading = { title: "Memory by line", note: "those that grow come first", half: !isMassif };
  return card(heading, sortableTable(table, options));
}

export async function unfinishedCards() {
  const visit = visitPlace;
  /** Work that never ended may have no span, so this shows the time since it began. @param {string} name @param {Cells} cells */
  const pick = (name, { node, since_ns: start }) =>
    visit?.({ name, node, start_ns: start, stop_ns: run.stop });
  return Promise.all([
    tableCard(
      "unfinished",
      { title: "Unfinished", note: "begun or launched, and never ended", half: true },
      {
        columns: ["name", "line", "node", "state", "count", "since_ns", "waits_for"],
        headings: { waits_for: "Waits for node" },
        limit: 6,
        pick: visit && pick,
      },
    ),
    tableCard(
      "last_work",
      { title: "Last work to finish", note: "on each node", half: true },
      {
        columns: ["name", "line", "node", "stop_ns"],
        headings: { stop_ns: "Finished at" },
        limit: 4,
      },
    ),
  ]);
}
