// Counts and health. What is not known is shown as a dash, never as 0.

import { $, capitalised, html, notice, say } from "./dom.js";

const STALE_S = 3;
const ADVICE = {
  blocked: "The camera's view is blocked. Remove what is in front of it.",
  knocked: "The camera was knocked, and has moved too far to be located. Move it back.",
};

const figure = (value, digits = 0) => value?.toLocaleString(undefined, { maximumFractionDigits: digits }) ?? "–";

export const isLive = (state) => Boolean(state?.observing && state.age_s < STALE_S);

// `state` is null when the server does not answer.
export function showFigures(state) {
  const live = isLive(state);
  document.body.classList.toggle("gone", !state);
  document.body.classList.toggle("blind", !live);
  document.body.classList.toggle("frameless", !state?.observing);
  $("gone").hidden = Boolean(state);
  $("status").className = live ? "ok" : state ? "warn" : "bad";
  const stalled = state?.observing && !live;
  const status = capitalised(stalled ? `no frame for ${figure(state.age_s)} s` : (state?.health.state ?? "stopped"));
  say($("status"), status);
  notice("outage", state && !live && status !== "Starting" ? (ADVICE[state.health.state] ?? `${status}.`) : null);
  say($("fps"), figure(live ? state.health.fps : null));
  say($("latency"), figure(live ? state.health.latency_ms : null));
  say($("people-now"), figure(live ? state.counts.people : null));
  say($("people-word"), live && state.counts.people === 1 ? "person now" : "people now");
  const still = live ? state.people.filter((person) => person.static).length : 0;
  say($("still"), still ? `Not counted: ${still} that never moved, shown square` : "");
  if (!state) return $("zone-counts").querySelectorAll("td + td").forEach((cell) => say(cell, figure(null)));
  say($("dropped"), figure(state.health.dropped));
  for (const id of ["latency", "dropped"]) $(id).parentElement.hidden = live && state.health.latency_ms === null;
  notice("problem", state.problem);

  const { lines, zones } = state.counts;
  fill("line-counts", lines.map((line) => [line.name, since(line.since_s), figure(line.in), figure(line.out)]));
  fill("zone-counts", zones.map((zone) => [zone.name, "", figure(live ? zone.people : null)]));
  $("no-counts").hidden = lines.length + zones.length > 0;
}

function fill(id, rows) {
  const row = ([name, note, ...figures]) =>
    html("tr", {}, html("td", {}, name, html("small", {}, note)), ...figures.map((text) => html("td", {}, text)));
  const body = html("tbody", {}, ...rows.map(row));
  $(id).hidden = !rows.length;
  if (!body.isEqualNode($(id).tBodies[0])) $(id).tBodies[0].replaceWith(body);
}

function since(epochS) {
  const then = new Date(1000 * epochS);
  const day = then.toDateString() === new Date().toDateString() ? {} : { dateStyle: "medium" };
  return `since ${then.toLocaleString(undefined, { ...day, timeStyle: "short" })}`;
}
