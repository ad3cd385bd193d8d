// Joins the parts, and asks the server for news.

import { drawOverlay, showCamera } from "./camera.js";
import { control } from "./controls.js";
import { fault } from "./coverage.js";
import { $, say } from "./dom.js";
import { showDoubt } from "./doubt.js";
import { canonical, Drawing } from "./drawing.js";
import { isLive, showFigures } from "./figures.js";
import { controlFloorPlan, drawFloorPlan, isOnPicture, pictureCorners } from "./floorplan.js";
import { listen } from "./gestures.js";
import { drawPeople, drawRoom, drawShapes } from "./plan.js";
import { arranged } from "./rig.js";
import { Saving } from "./saving.js";
import { ask, repeat } from "./server.js";
import { Viewport } from "./viewport.js";

const BETWEEN_PLANS_MS = 2000;
const ZOOM_STEP = 1.4;
const SAME_PLACING = 0.01; // metres, or radians: a floor that is found again differs a little

const setup = await ask("setup");
const [view, drawing] = [new Viewport($("plan")), new Drawing()];
const faults = new WeakMap();
const saving = new Saving(drawing, setup.launch);
let [mapped, room] = [null, null]; // as the server has it, and with the cameras where they are dragged
let [people, framed, onPicture] = [[], false, false];

document.body.classList.toggle("live", setup.is_live);
drawing.addEventListener("change", () => {
  if (onPicture !== isOnPicture(drawing)) {
    onPicture = !onPicture;
    fit();
  }
  if (drawing.shapes.some((shape) => shape.kind === "cameras")) showRoom();
  drawFloorPlan(view, drawing);
  drawShapes(view, drawing);
  drawOverlay(room?.optics, drawing);
});
view.addEventListener("change", () => {
  drawFloorPlan(view, drawing);
  drawRoom(view, room, drawing);
  drawShapes(view, drawing);
  drawPeople(view, people);
});
await saving.read();
control(drawing, () => room);
controlFloorPlan(drawing, saving, setup.most_picture_bytes);
listen(view, drawing);
if (setup.has_depth) showCamera(setup.view_fps);
if (setup.doubt) showDoubt(setup.doubt, saving);
say($("file"), setup.file);

const zoom = (factor) => view.move(...Array(2).fill(view.pixel(view.centreM)), factor);
$("zoom-in").onclick = () => zoom(ZOOM_STEP);
$("zoom-out").onclick = () => zoom(1 / ZOOM_STEP);
$("zoom-fit").onclick = fit;
$("stature").onchange = updateRoom;
repeat(BETWEEN_PLANS_MS, updateRoom);
repeat(1000 / setup.view_fps, updateState);

function fit() {
  if (onPicture) return view.fit(pictureCorners(drawing.floorPlan));
  if (!room) return;
  const cameras = room.cameras.map((camera) => camera.place_m);
  view.fit([...cameras, ...room.extent_m, ...drawing.shapes.flatMap((shape) => shape.points)]);
}

function showRoom() {
  room = arranged(mapped, drawing.shapes);
  drawRoom(view, room, drawing);
}

async function updateRoom() {
  mapped = await ask(`plan?height_m=${$("stature").value}`);
  showRoom();
  if (!framed && !saving.unsaved && !drawing.draft) fit();
  framed ||= room.extent_m.length > 0;
  say($("weak"), room.weak);
  drawOverlay(room.optics, drawing);
}

async function updateState() {
  let state = await ask("state").catch(() => null);
  const foreign = state && state.launch !== saving.launch && !(await carryOn());
  if (foreign) state = null;
  const cameras = ({ shapes }) => canonical({ shapes: shapes.filter((shape) => shape.kind === "cameras") });
  const areDragged = cameras(drawing) !== cameras(saving.base.content); // People are tracked where the cameras were.
  people = isLive(state) && !areDragged ? state.people : [];
  drawPeople(view, people);
  showFigures(state, faultOf, saving.restarts);
  $("foreign").hidden = !foreign;
  if (foreign) $("gone").hidden = true;
  if (state) await saving.follow(state.version);
}

// Of a line or a zone as it is saved, since that is what counts.
function faultOf(kind, name) {
  const { shapes } = saving.latest.content;
  const shape = shapes.find((own) => own.kind === kind && own.name === name);
  if (shape && faults.get(shape)?.room !== room) faults.set(shape, { room, fault: fault(shape, shapes, room) });
  return shape && faults.get(shape).fault;
}

// The command was started again. Unsaved work still holds if the file and the camera are the same.
async function carryOn() {
  const { launch, file, placing, doubt } = await ask("setup");
  const near = (value, i) => Math.abs(value - setup.placing[i]) < SAME_PLACING;
  const placed = placing.length === setup.placing.length && placing.every(near);
  const same = file === setup.file && placed && doubt?.reason === setup.doubt?.reason;
  if (!saving.unsaved && (!same || saving.restarts)) location.reload();
  else if (same) Object.assign(saving, { launch, restarts: false });
  return same;
}
