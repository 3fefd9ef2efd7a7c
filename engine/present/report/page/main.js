// Starts the page: its title, its tabs, and what each one shows.

import { loadRecords, run } from "./blocks.js";
import { diffCards } from "./diff.js";
import { button, byId, make, present } from "./dom.js";
import { capitalised } from "./format.js";
import { heapCards } from "./heap.js";
import { closingCards, faultBanner, runCards } from "./overview.js";
import { navigate, readUrl, view, watch } from "./state.js";
import { allTables } from "./tables.js";
import { mergingNote, startTimeline } from "./timeline.js";

const TABS = run.timeline ? ["overview", "timeline", "tables"] : ["overview", "tables"];
const FORMAT_NAMES = new Map([["otf2", "OTF2"]]);

function showTab() {
  const current = TABS.includes(view.tab) ? view.tab : TABS[0];
  const buttons = byId("tabs").children;
  TABS.forEach((tab, i) => {
    byId(tab).hidden = tab !== current;
    buttons[i].ariaSelected = String(tab === current);
  });
  byId("tooltip").hidden = true;
}

async function showTitle() {
  const [input] = await loadRecords("run/inputs");
  const parts = (run.runPath || input?.path || "").split("/").filter(Boolean);
  const name = parts.at(run.runPath || parts.length < 2 ? -1 : -2);
  const format = FORMAT_NAMES.get(run.format) ?? capitalised(run.format);
  const title = present([name, `${format} ${run.isDiff ? "comparison" : "run"}`]).join(" · ");
  byId("title").textContent = title;
  document.title = `${title} · tracesweep`;
}

async function fillOverview() {
  const isTimed = !run.isDiff && run.format !== "massif";
  const cards = run.isDiff ? diffCards() : isTimed ? runCards() : heapCards();
  const note = run.timeline
    ? mergingNote() &&
      `${mergingNote()} The figures here are exact; the timeline gives the command for a slice.`
    : isTimed &&
      `There is no timeline: ${run.hasTrace ? "nothing ran in this stretch of time" : "this run was analysed with --results-only"}.`;
  const [banner, ...groups] = await Promise.all([faultBanner(), cards, closingCards()]);
  const parts = [banner, note && make("p", "banner", note), ...groups.flat()];
  byId("overview").replaceChildren(...present(parts));
}

async function start() {
  for (const tab of TABS) {
    const element = button(capitalised(tab), () => navigate({ tab }));
    element.role = "tab";
    byId("tabs").append(element);
  }
  readUrl();
  addEventListener("popstate", readUrl);
  watch(["tab"], showTab);
  showTab();
  byId("tables").append(...allTables());
  // Whichever is in front goes first.
  const timeline = run.timeline && view.tab === "timeline" && startTimeline();
  await Promise.all([showTitle(), fillOverview(), timeline]);
  if (run.timeline && !timeline) await startTimeline();
  document.body.dataset.state = "ready";
}

start().catch((error) => {
  byId("failure").textContent =
    `This report cannot be shown (${error.message}). Copy the file again, or use a newer browser.`;
  byId("failure").hidden = false;
  document.body.dataset.state = "failed";
});
