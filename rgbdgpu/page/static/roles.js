// What a line or a zone is used as. Two zones become a queue together, so that no queue is ever half made.

const WORDS = { doors: "door", staff_zones: "staff", wait: "waiting", service: "service" };

const rolesOf = (shape) => shape.roles ?? [];
const isStaff = (shape) => rolesOf(shape).some((role) => role.kind === "staff_zones");

export const queuesOf = (...shapes) => shapes.flatMap(rolesOf).map((role) => role.queue).filter(Boolean);
export const roleText = (shape) =>
  rolesOf(shape).map(({ kind, queue }) => (queue ? `${queue}: ${WORDS[kind]}` : WORDS[kind])).join(", ");

// Its queues end with it.
export function dropRoles(shapes, shape) {
  const ended = queuesOf(shape);
  for (const other of shapes) other.roles &&= other.roles.filter((role) => other !== shape && !ended.includes(role.queue));
}

export function renameQueue(shapes, from, to) {
  for (const role of shapes.flatMap(rolesOf)) if (role.queue === from) role.queue = to;
}

// Each has a `text`, and tells whether it `holds`.
export function choices(shapes, shape) {
  const choice = (text, kind, partner) => {
    const shares = (role) => !partner || queuesOf(partner).includes(role.queue);
    const holds = kind ? rolesOf(shape).some((role) => role.kind === kind && shares(role)) : !rolesOf(shape).length;
    return { text, kind, partner, holds };
  };
  if (shape.kind === "lines") return [choice("A plain line"), choice("A door of the store", "doors")];
  if (shape.kind !== "zones") return [];
  const others = shapes.filter((other) => other.kind === "zones" && other !== shape && !isStaff(other));
  return [
    choice("A plain zone"),
    choice("Staff only", "staff_zones"),
    ...others.map((other) => choice(`Waiting for “${other.name}”`, "wait", other)),
    ...others.map((other) => choice(`Service after “${other.name}”`, "service", other)),
    ...(others.length ? [] : [{ text: "A queue needs a second zone", disabled: true }]),
  ];
}

export function choose(shapes, shape, { kind, partner }) {
  let [queue] = queuesOf(shape);
  dropRoles(shapes, shape);
  if (!partner) return void (shape.roles = kind ? [{ kind, queue: "" }] : []);
  for (let number = 1; !queue; number++) if (!queuesOf(...shapes).includes(`Queue ${number}`)) queue = `Queue ${number}`;
  shape.roles = [{ kind, queue }];
  partner.roles = [...rolesOf(partner), { kind: kind === "wait" ? "service" : "wait", queue }];
}
