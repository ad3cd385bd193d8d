// Counts and health. What is not known is shown as a dash, never as 0.

import { $, capitalised, html, notice, say } from "./dom.js";

const STALE_S = 3;
const ADVICE = {
  blocked: "The camera's view is blocked. Remove what is in front of it.",
  knocked: "The camera was knocked, and has moved too far to be located. Move it back.",
};

const UNSEEN = "not observed now";
const MISSED_S = 60;

const figure = (value, digits = 0) => value?.toLocaleString(undefined, { maximumFractionDigits: digits }) ?? "–";

export const isLive = (state) => Boolean(state?.observing && state.age_s < STALE_S);

// `state` is null when the server does not answer. `faultOf` tells why nobody is counted on a line or in a zone.
export function showFigures(state, faultOf, restarts) {
  const live = isLive(state);
  document.body.classList.toggle("gone", !state);
  document.body.classList.toggle("blind", !live);
  document.body.classList.toggle("frameless", !state?.observing);
  $("gone").hidden = Boolean(state) || restarts;
  $("restart").hidden = !restarts;
  $("status").className = live && !state.health.trouble ? "ok" : state ? "warn" : "bad";
  const stalled = state?.observing && !live;
  const status = capitalised(stalled ? `no frame for ${figure(state.age_s)} s` : (state?.health.state ?? (restarts ? "starting again" : "stopped")));
  say($("status"), status);
  const trouble = state?.health.trouble && `${capitalised(state.health.trouble)}.`;
  const outage = state && !live && !status.startsWith("Starting") ? (trouble ?? ADVICE[state.health.state] ?? `${status}.`) : null;
  notice("outage", outage);
  notice("view-out", live ? trouble : null);
  say($("fps"), figure(live ? state.health.fps : null));
  say($("latency"), figure(live ? state.health.latency_ms : null));
  const unseen = faultOf("area", "");
  say($("no-area"), unseen ? `The area lies ${unseen.text}.` : "");
  say($("people-now"), figure(live && (state.counts.people || !unseen) ? state.counts.people : null));
  say($("people-word"), live && state.counts.people === 1 ? "person now" : "people now");
  const still = live ? state.people.filter((person) => person.static).length : 0;
  say($("still"), still ? `Not counted: ${still} that never moved, shown square` : "");
  if (!state) return $("zone-counts").querySelectorAll("td + td").forEach((cell) => say(cell, figure(null)));
  say($("dropped"), figure(state.health.dropped));
  for (const id of ["latency", "dropped"]) $(id).parentElement.hidden = live && state.health.latency_ms === null;
  notice("problem", state.problem);

  const { lines, zones } = state.counts;
  fill("line-counts", lines.map((line) => row(line.name, faultOf("lines", line.name), since(line, state), [line.in, line.out])));
  fill("zone-counts", zones.map((zone) => row(zone.name, faultOf("zones", zone.name), live && zone.people === null && trouble ? UNSEEN : "", [live ? zone.people : null])));
  $("no-counts").hidden = lines.length + zones.length > 0;
}

// Where nobody can be seen, 0 is no count.
function row(name, fault, note, counts) {
  const small = fault ? html("small", { class: "warning" }, capitalised(fault.text)) : html("small", {}, note);
  const shown = counts.map((count) => figure(fault?.wholly && !counts.some(Boolean) ? null : count));
  return html("tr", {}, html("td", {}, name, small), ...shown.map((text) => html("td", {}, text)));
}

function fill(id, rows) {
  const body = html("tbody", {}, ...rows);
  $(id).hidden = !rows.length;
  if (!body.isEqualNode($(id).tBodies[0])) $(id).tBodies[0].replaceWith(body);
}

// In the site's time zone, or else the tracking computer's, wherever the browser is.
function since(line, state) {
  if (state.observing && !line.is_observed && state.health.trouble) return UNSEEN;
  const then = new Date(`${line.since}Z`);
  const day = line.since.slice(0, 10) === state.now.slice(0, 10) ? {} : { dateStyle: "medium" };
  const start = `since ${then.toLocaleString(undefined, { ...day, timeStyle: "short", timeZone: "UTC" })}`;
  const missedS = state.now_s - line.since_s - (line.observed_s ?? Infinity);
  return missedS < MISSED_S ? start : `${start}; ${figure(missedS / 60)} min not observed`;
}
