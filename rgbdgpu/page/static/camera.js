// The depth view, with the drawing laid on its floor, and the floor check.

import { $, say, svg, through } from "./dom.js";
import { isDrawn } from "./drawing.js";
import { repeat } from "./server.js";

const STEPS_AN_EDGE = 40;
const BETWEEN_FLOORS_MS = 3000;
const NEAREST_M = 0.1;

export function showCamera(fps) {
  let [tab, askedMs] = ["depth", -Infinity];
  for (const name of ["depth", "floor"]) {
    $(`tab-${name}`).onclick = () => {
      [tab, askedMs] = [name, -Infinity];
      $("tab-depth").ariaPressed = name === "depth";
      $("tab-floor").ariaPressed = name === "floor";
      $("floor-help").hidden = name !== "floor";
      $("overlay").toggleAttribute("hidden", name !== "depth");
    };
  }
  $("enlarge").onclick = () => {
    say($("enlarge"), document.querySelector("main").classList.toggle("enlarged") ? "Shrink" : "Enlarge");
  };
  $("camera").hidden = false;

  repeat(1000 / fps, async () => {
    if (document.body.classList.contains("frameless")) return;
    if (tab === "floor" && performance.now() - askedMs < BETWEEN_FLOORS_MS) return;
    askedMs = performance.now();
    $("image").src = `/api/${tab}.jpg?at=${askedMs}`;
    await $("image").decode();
  });
}

export function drawOverlay(optics, { shapes, selected }) {
  if (!optics) return;
  const { height_m: heightM, down_deg: downDeg, roll_deg: rollDeg } = optics.pose;
  const degrees = (angle) => `${Math.round(10 * angle) / 10}°`;
  say($("pose"), `${heightM.toFixed(2)} m above the floor, ${degrees(downDeg)} down, ${degrees(rollDeg)} roll`);
  const [width, height] = optics.turns % 2 ? [optics.height, optics.width] : [optics.width, optics.height];
  const mark = (shape) => {
    const ends = shape.kind === "lines" ? shape.points : [...shape.points, shape.points[0]];
    const d = through(ends.slice(1).flatMap((b, i) => steps(ends[i], b).map((place) => pixel(optics, place))));
    return svg("g", { class: `${shape.kind} ${shape === selected ? "selected" : ""}` }, svg("path", { class: "edge", d }));
  };
  $("overlay").setAttribute("viewBox", [-width / 2, -height / 2, width, height].join(" "));
  $("overlay").replaceChildren(svg("g", { transform: `rotate(${-90 * optics.turns})` }, ...shapes.filter(isDrawn).map(mark)));
}

const steps = (a, b) =>
  Array.from({ length: STEPS_AN_EDGE + 1 }, (_, i) => a.map((m, axis) => m + ((b[axis] - m) * i) / STEPS_AN_EDGE));

// Where a place on the floor lies from the middle of the image, or null. OpenCV's lens model, as in geometry/camera.py.
function pixel(optics, [xM, yM]) {
  const [right, down, depthM] = optics.camera_from_world.map((row) => row[0] * xM + row[1] * yM + row[3]);
  const [x, y] = [right / depthM, down / depthM];
  const r2 = x * x + y * y;
  if (depthM < NEAREST_M || r2 > optics.widest_r2) return null;
  const [k1, k2, p1, p2, k3, k4, k5, k6] = optics.distortion;
  const radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  const u = optics.fx * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) + optics.cx - (optics.width - 1) / 2;
  const v = optics.fy * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) + optics.cy - (optics.height - 1) / 2;
  return Math.abs(u) <= optics.width / 2 && Math.abs(v) <= optics.height / 2 ? [u, v] : null;
}
