// Starts the page: its title, its tabs, and what each one shows.

import { loadRecords, run } from "./blocks.js";
import { closingCards, runBanners } from "./cards.js";
import { DARK_THEME } from "./colours.js";
import { diffCards } from "./diff.js";
import { button, byId, make, present } from "./dom.js";
import { capitalised } from "./format.js";
import { heapCards } from "./heap.js";
import { predictionCards } from "./opportunities.js";
import { furtherCards, leadingCards } from "./overview.js";
import { pathCard } from "./path.js";
import { navigate, readUrl, view, watch } from "./state.js";
import { allTables } from "./tables.js";
import { finishTimeline, mergingNote, startTimeline } from "./timeline.js";
import { trendCards } from "./trend.js";

const TABS = run.timeline ? ["overview", "timeline", "tables"] : ["overview", "tables"];
const FORMAT_NAMES = new Map([["otf2", "OTF2"]]);

function showTab() {
  const current = TABS.includes(view.tab) ? view.tab : TABS[0];
  const buttons = byId("tabs").children;
  TABS.forEach((tab, i) => {
    const page = byId(tab);
    // A hidden element forgets how far it was scrolled.
    if (!page.hidden) page.dataset.scroll = String(page.scrollTop);
    page.hidden = tab !== current;
    page.scrollTop = Number(page.dataset.scroll ?? 0);
    buttons[i].ariaSelected = String(tab === current);
  });
  byId("tooltip").hidden = true;
}

/** @param {string} noun */
async function showTitle(noun) {
  const [input] = await loadRecords("run/inputs");
  const parts = (run.runPath || input?.path || "").split("/").filter(Boolean);
  const name = parts.at(run.runPath || parts.length < 2 ? -1 : -2);
  const format = FORMAT_NAMES.get(run.format) ?? capitalised(run.format);
  const title = present([name, `${format} ${noun}`]).join(" · ");
  byId("title").textContent = title;
  document.title = `${title} · tracesweep`;
}

/** What this report is of, and its cards. */
async function subject() {
  const trend = await loadRecords("results/trend");
  if (trend.length > 0) return { noun: "trend", cards: trendCards(trend) };
  if (run.isDiff) return { noun: "comparison", cards: diffCards() };
  if (run.format === "massif") return { noun: "run", cards: heapCards() };
  const [prediction] = await loadRecords("results/prediction");
  if (!prediction)
    return { noun: "run", cards: leadingCards(), further: furtherCards, note: timelineNote() };
  const cards = Promise.all([predictionCards(prediction), pathCard()]);
  return { noun: "prediction", cards: cards.then((parts) => parts.flat()) };
}

/** What the timeline of a run lacks; empty if nothing. */
function timelineNote() {
  if (mergingNote())
    return `${mergingNote()} The figures here are exact; the timeline gives the command for a slice.`;
  if (run.timeline) return "";
  if (run.hasTrace) return "There is no timeline: nothing ran in this stretch of time.";
  return "There is no timeline: this run was analysed with --results-only.";
}

async function fillOverview() {
  const { noun, cards, further, note } = await subject();
  const [banners, leading] = await Promise.all([runBanners(), cards, showTitle(noun)]);
  byId("overview").append(...present([...banners, note && make("p", "banner", note), ...leading]));
  await afterNextPicture();
  const rest = await Promise.all([further?.() ?? [], closingCards()]);
  byId("overview").append(...present(rest.flat()));
}

/** Waits for the next picture, but not for long: a window that is out of sight draws none. */
function afterNextPicture() {
  return new Promise((go) => {
    requestAnimationFrame(() => setTimeout(go));
    setTimeout(go, 200);
  });
}

async function start() {
  for (const tab of TABS) {
    const element = button(capitalised(tab), () => navigate({ tab }));
    element.role = "tab";
    byId("tabs").append(element);
  }
  readUrl();
  addEventListener("popstate", readUrl);
  // The canvases take their colours once; the URL holds all else.
  DARK_THEME.addEventListener("change", () => location.reload());
  watch(["tab"], showTab);
  showTab();
  byId("tables").append(...allTables());
  // Whichever is in front goes first.
  const isTimelineFirst = run.timeline && view.tab === "timeline";
  if (!isTimelineFirst) await fillOverview();
  if (run.timeline) {
    const [banners] = await Promise.all([runBanners(), startTimeline()]);
    byId("timeline").prepend(...present(banners));
    await afterNextPicture();
  }
  await Promise.all([isTimelineFirst && fillOverview(), run.timeline && finishTimeline()]);
  document.body.dataset.state = "ready";
}

start().catch((error) => {
  byId("failure").textContent =
    `This report cannot be shown (${error.message}). Copy the file again, or use a newer browser.`;
  byId("failure").hidden = false;
  document.body.dataset.state = "failed";
});
