// Whether people can be counted where a shape lies: in the area, in no exclusion, and where the plan shows heads as seen.

const STEPS = 24;
const MOST_LOST_SHARE = 0.25; // a shape that is drawn from wall to wall overshoots a little

// By the even-odd rule, so an outline within another is a hole.
export function within(outlines, [x, y]) {
  let inside = false;
  for (const points of outlines) {
    points.forEach(([ax, ay], i) => {
      const [bx, by] = points.at(i - 1);
      if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) inside = !inside;
    });
  }
  return inside;
}

function samples({ kind, points }) {
  const shares = Array.from({ length: STEPS }, (_, i) => (i + 0.5) / STEPS);
  const between = (a, b, share) => a + (b - a) * share;
  if (kind === "lines") return shares.map((share) => points[0].map((m, axis) => between(m, points[1][axis], share)));
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const across = (values) => shares.map((share) => between(Math.min(...values), Math.max(...values), share));
  return across(xs).flatMap((x) => across(ys).map((y) => [x, y])).filter((place) => within([points], place));
}

// Null if it is well placed. Otherwise a `text` that says why not, and whether it is `wholly` lost.
export function fault(shape, shapes, room) {
  if (!["lines", "zones", "area"].includes(shape.kind)) return null;
  const outlines = (kind) => shapes.filter((other) => other.kind === kind).map((other) => other.points);
  const [area, exclusions] = [outlines("area"), outlines("exclusions")];
  const cause = (place) => {
    if (area.length && !within(area, place)) return "outside the area";
    if (exclusions.some((points) => within([points], place))) return "in an exclusion";
    const is = (name) => room.layers.some(({ sight }) => within(sight[name], place));
    if (!room?.extent_m.length || is("good") || is("weak")) return null;
    return is("hidden") ? "hidden from view" : "out of view";
  };
  const causes = samples(shape).map(cause);
  const lost = causes.filter(Boolean);
  const wholly = lost.length === causes.length;
  if (lost.length <= MOST_LOST_SHARE * causes.length || (shape.kind === "area" && !wholly)) return null;
  const [commonest] = Object.entries(Object.groupBy(lost, String)).sort((a, b) => b[1].length - a[1].length)[0];
  return { text: wholly ? commonest : `partly ${commonest}`, wholly };
}
