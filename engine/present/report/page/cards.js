// The banners and cards that every sort of report may have.

import { loadRecords, loadTable, run } from "./blocks.js";
import { card, factList, make, present } from "./dom.js";
import { showCount, showMany, showTime } from "./format.js";
import { visitName } from "./places.js";
import { sortableTable } from "./tables.js";

/**
 * A card with one table of /results; null if that is empty.
 * @param {string} name @param {Parameters<typeof card>[0]} heading
 * @param {import("./tables.js").TableOptions} options
 */
export async function tableCard(name, heading, options) {
  const table = await loadTable(`results/${name}`);
  return (options.records?.length ?? table.rows)
    ? card(heading, sortableTable(table, options))
    : null;
}

export function outliersCard() {
  const columns = ["name", "node", "kind", "reason", "ratio", "excess_ns", "start_ns", "stop_ns"];
  const heading = { title: "Fell behind", note: "nodes and processors, against their peers" };
  return tableCard("outliers", heading, { columns, pick: visitName });
}

/** From when nothing is known, as a sentence; empty if no node's log is cut. */
async function unknownTimeNote() {
  const cut = (await loadRecords("nodes")).filter((node) => !node.complete);
  if (cut.length === 0 || run.format === "massif") return "";
  const [first] = cut.sort((a, b) => a.known_until_ns - b.known_until_ns);
  const others =
    cut.length > 1 ? ` The logs of ${showMany(cut.length - 1, "other node")} are cut too.` : "";
  return ` From ${showTime(first.known_until_ns)} on, what node ${first.node} did is unknown; on each of its processors, from the last work that it logged.${others}`;
}

async function faultBanner() {
  const damage = (await loadRecords("results/faults")).filter((row) => row.severity !== "note");
  if (run.complete && damage.length === 0) return null;
  const kinds = [...new Set(damage.map((row) => row.kind))].join(", ");
  const lead = run.complete ? "Damaged input was repaired" : "This run is incomplete";
  const rest = kinds ? `: ${kinds} (see Faults in the overview).` : ".";
  return make(
    "p",
    run.complete ? "banner" : "banner bad",
    make("b", "", lead),
    rest,
    await unknownTimeNote(),
  );
}

/** What a reader must know before trusting any figure. They stand over the overview and the timeline. */
export async function runBanners() {
  const cutOff =
    ". Work that crosses its ends is cut there, and each figure is of the slice alone.";
  const command = make("code", "", "tracesweep analyze OLD.h5 -o NEW.h5");
  return [
    run.slice &&
      make("p", "banner slice", make("b", "", "This is a slice"), `: ${run.slice}${cutOff}`),
    await faultBanner(),
    run.isOld > 0 &&
      !run.isDiff &&
      make(
        "p",
        "banner",
        "An older release stored this run, so its findings and iterations are unknown. To get them: ",
        command,
      ),
  ];
}

export async function closingCards() {
  const inputs = await loadTable("run/inputs");
  const paths = inputs.words("path").slice(0, 4);
  const others = inputs.info.allRows - paths.length;
  const origin = (await loadRecords("run/facts")).filter(({ key }) =>
    /^(host|slurm_job)/.test(key),
  );
  const pairs = [...(await loadRecords("run/labels")), ...origin];
  const about = factList([
    ["Inputs", paths.join(", ") + (others > 0 ? ` and ${showCount(others)} more` : "")],
    ...pairs.map(({ key, value }) => /** @type {[string, string]} */ ([key, value])),
    ["Report by", `tracesweep ${run.version}`],
  ]);
  const columns = ["kind", "severity", "input", "count", "first_offset", "description"];
  return present([
    await tableCard("faults", { title: "Faults" }, { columns }),
    card({ title: "About" }, about),
  ]);
}
