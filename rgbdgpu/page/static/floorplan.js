// The user's floor plan: loading its picture, matching two points, and laying it under the drawing.

import { $, say, svg } from "./dom.js";
import { apart } from "./drawing.js";
import { pin } from "./plan.js";
import { ask } from "./server.js";

const UNPLACED_SIDE_M = 20; // only so that the picture can be zoomed while its points are tapped; no grid shows then
const INSET_PX = 150;
const STEPS = [
  "Tap a point A on the picture that you can also find on the floor, such as the camera's spot or a corner.",
  "Tap a second point, B, far from A.",
  "Now tap where A is on the floor. The plan shows the furniture, and anybody who stands there.",
  "Tap where B is on the floor.",
];

const isMatching = ({ draft }) => draft?.kind === "floor_plan";
export const isOnPicture = (drawing) => isMatching(drawing) && drawing.draft.taps.length < 2;
export const matchingHint = ({ draft }) => STEPS[draft.taps.length];

const unplacedScale = (plan) => UNPLACED_SIDE_M / Math.max(...plan.size_px);
export const pictureCorners = (plan) => [[0, 0], [plan.size_px[0] * unplacedScale(plan), -plan.size_px[1] * unplacedScale(plan)]];
export const onPicture = (plan, [x, y]) => [x, -y].map((m) => Math.round((10 * m) / unplacedScale(plan)) / 10);

export function controlFloorPlan(drawing, saving, mostBytes) {
  const pick = () => $("picture-file").click();
  const match = () => drawing.begin("floor_plan");
  $("load-plan").onclick = () => {
    drawing.finish();
    drawing.floorPlan ? drawing.select(drawing.floorPlan) : pick();
  };
  $("replace-plan").onclick = pick;
  $("match").onclick = match;
  $("picture-file").onchange = async () => {
    const [file] = $("picture-file").files;
    $("picture-file").value = "";
    if (!file) return;
    try {
      if (file.size > mostBytes) throw new Error(`${file.name}: larger than the limit of ${mostBytes / 1e6} MB; export it smaller`);
      const [plan, old] = [await ask(`floor-plan?name=${encodeURIComponent(file.name)}`, file), drawing.floorPlan];
      // A new edition of the same sheet stays where the old one was.
      const isSame = old?.name === plan.name && String(old.size_px) === String(plan.size_px);
      drawing.add({ ...plan, kind: "floor_plan", ...(isSame && { points_px: old.points_px, points: old.points }) });
      if (!drawing.floorPlan.points.length) match();
    } catch (error) {
      saving.refuse(error, "Not loaded.");
    }
  };
  $("span").onchange = () => {
    const [[a, b], spanM] = [drawing.floorPlan.points, $("span").valueAsNumber];
    if ($("span").reportValidity()) {
      drawing.remember();
      drawing.floorPlan.points = [a, b.map((m, axis) => +(a[axis] + ((m - a[axis]) * spanM) / apart(a, b)).toFixed(3))];
    }
    drawing.changed();
  };
  drawing.addEventListener("change", () => show(drawing));
  show(drawing);
}

function show({ floorPlan: plan, selected, draft }) {
  const isChosen = Boolean(plan) && selected === plan;
  $("load-plan").ariaPressed = isChosen || draft?.kind === "floor_plan";
  $("replace-plan").hidden = !isChosen;
  $("match").hidden = !(isChosen && plan.size_px);
  $("span").parentElement.hidden = !(isChosen && plan.points.length);
  if (plan?.points.length) $("span").value = apart(...plan.points).toFixed(2);
  $("unshown").hidden = !plan || plan.points.length > 0 || Boolean(draft);
  const remedy = plan?.size_px ? "Choose Floor plan, then Match two points." : "Put the file back, or choose Floor plan and load it again.";
  if (plan) say($("unshown"), `The floor plan is not shown. ${plan.problem ?? `${plan.name}: it has no scale and place yet`}. ${remedy}`);
}

// The SVG transform that takes two points to two others, by a turn, a scale and a shift.
function carrying([a, b], [toA, toB]) {
  const [x, y, toX, toY] = [b[0] - a[0], b[1] - a[1], toB[0] - toA[0], toB[1] - toA[1]];
  const [cos, sin] = [x * toX + y * toY, x * toY - y * toX].map((part) => part / (x * x + y * y));
  return `matrix(${[cos, sin, -sin, cos, toA[0] - cos * a[0] + sin * a[1], toA[1] - sin * a[0] - cos * a[1]]})`;
}

export function drawFloorPlan(view, drawing) {
  const [plan, alone, sheet] = [drawing.floorPlan, isOnPicture(drawing), $("sheet")];
  const isInset = isMatching(drawing) && !alone;
  $("plan").classList.toggle("alone", alone);
  $("plan").classList.toggle("inset", isInset);
  sheet.toggleAttribute("hidden", !(isMatching(drawing) || plan?.points.length));
  $("pins").replaceChildren();
  if (sheet.hasAttribute("hidden")) return;

  const [width, height] = plan.size_px;
  const facts = { href: `/api/floor-plan/${plan.picture}`, width, height, "data-shape": drawing.shapes.indexOf(plan) };
  // Setting the same address again would fetch the picture again.
  for (const [name, value] of Object.entries(facts)) if (sheet.getAttribute(name) !== String(value)) sheet.setAttribute(name, value);
  if (!isMatching(drawing)) return sheet.setAttribute("transform", carrying(plan.points_px, plan.points.map(view.pixel)));

  const inset = (px) => px.map((v) => 8 + (v * INSET_PX) / Math.max(width, height));
  const shown = alone ? ([u, v]) => view.pixel([u, -v].map((px) => px * unplacedScale(plan))) : inset;
  sheet.setAttribute("transform", carrying([[0, 0], [width, 0]], [shown([0, 0]), shown([width, 0])]));
  const [[x, y], [right, bottom]] = [shown([0, 0]), shown([width, height])];
  const pins = drawing.draft.taps.map((tap, i) => pin(i < 2 ? shown(tap) : view.pixel(tap), i % 2));
  $("pins").replaceChildren(svg("rect", { x, y, width: right - x, height: bottom - y }), ...pins);
}
