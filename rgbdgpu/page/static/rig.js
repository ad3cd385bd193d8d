// A rig's cameras, which carry their view and their furniture along as they are dragged and turned.

const RADIANS = Math.PI / 180;

function turned([x, y], deg) {
  const [cos, sin] = [Math.cos(deg * RADIANS), Math.sin(deg * RADIANS)];
  return [x * cos - y * sin, x * sin + y * cos];
}

// Takes a place along with a camera from one pose to another.
const carrying = (from, to) => (place) =>
  turned(place.map((m, axis) => m - from.points[0][axis]), to.heading_deg - from.heading_deg).map((m, axis) => m + to.points[0][axis]);

export const ahead = (camera, metres) => turned([0, metres], camera.heading_deg).map((m, axis) => m + camera.points[0][axis]);
export const linkedTo = (shapes, camera) => shapes.filter((own) => own.kind === "cameras" && own.group === camera.group);

// Gives a function that puts the camera in a new pose, and those that are linked to it along with it.
export function grab(shapes, camera) {
  const [start, group] = [structuredClone(camera), linkedTo(shapes, camera).map((own) => [own, structuredClone(own)])];
  return (change) => {
    const pose = { ...start, ...change };
    for (const [own, before] of group) {
      own.points = [carrying(start, pose)(before.points[0]).map((m) => +m.toFixed(3))];
      own.heading_deg = +(((before.heading_deg + pose.heading_deg - start.heading_deg + 540) % 360) - 180).toFixed(2);
      own.is_placed = true;
    }
  };
}

// The room as the server maps it, with each camera where the drawing has it. `layers` hold the sight and the furniture.
export function arranged(room, shapes) {
  if (!room) return null;
  const cameras = room.cameras.map((camera) => {
    const shape = shapes.find((own) => own.kind === "cameras" && own.name === camera.name);
    if (!shape) return { ...camera, layer: camera.plan && { ...camera.plan, turn_deg: 0 } };
    const carry = carrying({ points: [camera.place_m], heading_deg: camera.heading_deg }, shape);
    const [{ sight, field, corner_m: cornerM }, turnDeg] = [camera.plan, shape.heading_deg - camera.heading_deg];
    const carried = (outlines) => outlines.map((outline) => outline.map(carry));
    const layer = { ...camera.plan, field: carried(field), corner_m: carry(cornerM), turn_deg: turnDeg };
    layer.sight = Object.fromEntries(Object.entries(sight).map(([name, outlines]) => [name, carried(outlines)]));
    return { ...camera, shape, layer, place_m: shape.points[0], axis: turned(camera.axis, turnDeg) };
  });
  const layers = cameras.map((camera) => camera.layer).filter(Boolean);
  return { ...room, cameras, layers: layers.length ? layers : [{ ...room, turn_deg: 0 }] };
}
