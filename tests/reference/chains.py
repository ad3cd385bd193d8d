"""Twins of the multiview kernels. They draw whole images for every move, where the kernels touch one body's pixels."""

import numpy as np

F = np.float32
IMPOSSIBLE, DRAWS, RUN = F(-1e9), 4096, 16
KINDS = ["add"] * 2 + ["remove"] * 2 + ["known"] + ["exchange"] * 2 + ["slide"] * 2 + ["position"] * 5 + ["shape"] * 2


def outline(body, lookout):
    """Which pixels the ellipsoid covers, and how far it is along the floor."""
    (x, y, height, radius), p = body, lookout["projection"].reshape(3, 4)
    nothing = np.zeros(lookout["width"] * lookout["height"], bool), 0
    half = F(0.5) * height

    def form(a, b):
        return radius * radius * (a[0] * b[0] + a[1] * b[1]) + half * half * (a[2] * b[2])

    centre = p[:, 0] * x + p[:, 1] * y + p[:, 2] * half + p[:, 3]
    clear = centre[2] * centre[2] - form(p[2], p[2])
    if centre[2] <= 0 or clear < F(0.05):
        return nothing
    u, v = centre[:2] / centre[2]
    across, down = p[0] - u * p[2], p[1] - v * p[2]
    du, dv = -form(across, p[2]) / clear, -form(down, p[2]) / clear
    uu, uv = du * du + form(across, across) / clear, du * dv + form(across, down) / clear
    vv = dv * dv + form(down, down) / clear
    u, v = u + du, v + dv
    rows, columns = np.arange(lookout["height"], dtype=F)[:, None], np.arange(lookout["width"], dtype=F)
    below = rows - v
    middle = u + uv / vv * below
    reach = np.sqrt(max(uu - uv * uv / vv, F(0)) * np.maximum(1 - below * below * (1 / vv), 0))
    inside = (
        (rows > v - np.sqrt(vv)) & (rows <= v + np.sqrt(vv)) & (columns > middle - reach) & (columns <= middle + reach)
    )
    east, north = x - lookout["x_m"], y - lookout["y_m"]
    return inside.ravel(), int(min(100 * np.sqrt(east * east + north * north), 30000))


def ranges_cm(body, lookouts):
    """For every pixel of every view; beyond everything where the body is not."""
    return np.concatenate([np.where(*outline(body, lookout), 1 << 20) for lookout in lookouts])


def paint_people(lookouts, room_cm, people, views, count, nearest_cm, owners):
    bodies = people.view(F).reshape(-1, 4)[:count]
    layers = np.array([room_cm[: len(owners)], *(ranges_cm(body, lookouts) for body in bodies)])
    owners[:], nearest_cm[:] = layers.argmin(axis=0) - 1, layers.min(axis=0)


def scrambled(x):
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    x = (x ^ x >> 15) * 0x846CA68B % 2**32
    return x ^ x >> 16


def bell(off, sd):
    return F(-0.5) * (off / sd) * (off / sd)


def mean_of(belief):
    return np.array(belief["mean"].item(), F)


def log_place(belief, body):
    x, y = bell((body - mean_of(belief))[:2], belief["place_sd_m"])
    return x + y


def usual_radius(belief, height):
    return belief["mean"]["radius_m"] * height / belief["mean"]["height_m"]


def log_shape(belief, body):
    taller, wider = body[2] - belief["mean"]["height_m"], body[3] - usual_radius(belief, body[2])
    return bell(taller, belief["shorter_sd_m" if taller < 0 else "taller_sd_m"]) + bell(wider, belief["radius_sd_m"])


def cross(a, b):
    return a[0] * b[1] - a[1] * b[0]


def exchanged(eyes, *bodies):
    moved = []
    for body, other in bodies, bodies[::-1]:
        a, b, apart = body[:2] - eyes[0], other[:2] - eyes[1], eyes[1] - eyes[0]
        if cross(a, b) * cross(a, b) < F(0.0025) * sum(a * a) * sum(b * b) + F(1e-6):
            return None
        along_a, along_b = cross(apart, b) / cross(a, b), cross(apart, a) / cross(a, b)
        if min(along_a, along_b) <= F(0.1) or (along_a - 1) * (along_a - 1) * sum(a * a) >= 9:
            return None
        moved.append(np.append(eyes[0] + along_a * a, body[2:]))
    return moved


def floor_per_bearing(eyes, body):
    a, b = body[:2] - eyes
    return sum(a * a) * sum(b * b) / abs(cross(a, b))


class Chain:
    def __init__(self, number, slots, given):
        vars(self).update(given)
        self.rules, self.slots, self.used, self.density = self.prior[0], slots, self.known, F(0)
        self.state = scrambled((scrambled(self.seed) + number) % 2**32)
        slots[:] = np.zeros((), slots.dtype)
        self.covers = {}

    def roll(self, sides):
        self.state = (self.state + 0x9E3779B9) % 2**32
        return scrambled(self.state) * sides >> 32

    def normal(self):
        return self.normals[self.roll(DRAWS)]

    def log(self, x):
        fraction, doublings = np.frexp(x)
        return self.logs[int(fraction * DRAWS)] - F(12 - doublings) * self.logs[2]

    def body(self, i):
        return np.array(self.slots[i]["body"].item(), F)

    def belief(self, i):
        return self.beliefs[i] if i < self.known else self.rules["stranger"]

    def cell(self, body):
        rules = self.rules
        column, row = np.floor((body[:2] - F([rules["west_m"], rules["south_m"]])) / rules["cell_m"]).astype(int)
        return row * rules["columns"] + column if 0 <= column < rules["columns"] and 0 <= row < rules["rows"] else None

    def log_prior(self, i, body):
        rules, cell = self.rules, self.cell(body)
        human = rules["min_height_m"] <= body[2] <= rules["max_height_m"]
        if cell is None or not (human and rules["min_radius_m"] <= body[3] <= rules["max_radius_m"]):
            return IMPOSSIBLE
        belief, (total, arrivals) = self.belief(i), map(F, self.cells[cell].item())
        total += belief["log_odds"] + max(log_place(belief, body), -rules["leap_nats"]) if i < self.known else arrivals
        total += log_shape(belief, body)
        for other in sorted(self.covers.keys() - {i}):
            east, north = (body - self.body(other))[:2]
            closeness = 1 - (east * east + north * north) / np.square(body[3] + self.body(other)[3])
            total += -rules["crowding_nats"] * max(closeness, F(0))
        return total

    def log_proposal(self, i, body, newcomers):
        if i < self.known:
            return log_place(self.belief(i), body) + log_shape(self.belief(i), body)
        cell = self.cell(body)
        return (0 if cell is None else self.log_offered[cell]) + log_shape(self.belief(i), body) + self.logs[newcomers]

    def cover(self, body):
        return ranges_cm(body, self.lookouts) < self.room_cm[:-RUN]

    def nats(self, before, after):
        old, new = (
            self.evidence[:-RUN][sum(c.values(), np.zeros(self.pixels, int)) > 0].sum() for c in (before, after)
        )
        return self.rules["nats_per_unit"] * F(new - old)

    def gain(self, i, old, new):
        gain = (F(0) if new is None else self.log_prior(i, new)) - (F(0) if old is None else self.log_prior(i, old))
        return IMPOSSIBLE if gain < F(0.5) * IMPOSSIBLE else gain + self.nats(self.covers, self.covers_with(i, new))

    def covers_with(self, i, body):
        others = {j: cover for j, cover in self.covers.items() if j != i}
        return others if body is None else others | {i: self.cover(body)}

    def apply(self, i, new):
        self.covers, slots = self.covers_with(i, new), self.slots
        if new is not None:
            slots[i]["body"] = tuple(new)
        slots[i]["there"] = new is not None
        if i == self.used:
            self.used += 1
        elif i >= self.known and new is None:
            self.used -= 1
            slots[i], slots[self.used] = slots[self.used].copy(), np.zeros((), slots.dtype)
            if self.used in self.covers:
                self.covers[i] = self.covers.pop(self.used)

    def try_move(self, i, old, new, least_gain):
        if (gain := self.gain(i, old, new)) > max(least_gain, F(0.5) * IMPOSSIBLE):
            self.density += gain
            self.apply(i, new)

    def draw(self, i):
        belief, rules = self.belief(i), self.rules
        new = mean_of(belief)
        if i < self.known:
            new[:2] += belief["place_sd_m"] * F([self.normal(), self.normal()])
        else:
            row, column = divmod(self.offers[self.roll(DRAWS)], rules["columns"])
            within = F([column, row]) + (F([self.roll(64), self.roll(64)]) + F(0.5)) / 64
            new[:2] = F([rules["west_m"], rules["south_m"]]) + rules["cell_m"] * within
        shorter, taller = belief["shorter_sd_m"], belief["taller_sd_m"]
        side = -shorter if (shorter + taller) * F(self.roll(DRAWS)) / DRAWS < shorter else taller
        new[2] += side * abs(self.normal())
        new[3] = usual_radius(belief, new[2]) + belief["radius_sd_m"] * self.normal()
        return new

    def try_exchange(self, i, log_chance):
        j, view = self.roll(self.used), self.roll(self.views)
        chosen = self.lookouts[[view, (view + 1 + self.roll(self.views - 1)) % self.views]]
        eyes, old = np.stack([chosen["x_m"], chosen["y_m"]], axis=1), (self.body(i), self.body(j))
        if i == j or j not in self.covers or not (new := exchanged(eyes, *old)) or not exchanged(eyes, *new):
            return
        one, two = (floor_per_bearing(eyes, b) / floor_per_bearing(eyes, a) for a, b in zip(old, new, strict=True))
        if (first := self.gain(i, old[0], new[0])) == IMPOSSIBLE:
            return
        self.apply(i, new[0])
        if (gain := first + self.gain(j, old[1], new[1])) > log_chance - self.log(one * two):
            self.density += gain
            self.apply(j, new[1])
        else:
            self.apply(i, old[0])

    def step(self):
        kind, known, newcomers = KINDS[self.roll(len(KINDS))], self.known, self.used - self.known
        log_chance = self.logs[1 + self.roll(DRAWS)] - self.logs[DRAWS]
        first, among = {"remove": (known, newcomers), "known": (0, known)}.get(kind, (0, self.used))
        i = self.used if kind == "add" else first + self.roll(among)
        if self.used == self.capacity if kind == "add" else not among:
            return
        now, jumps = self.body(i), kind in ("add", "remove", "known")
        if i not in self.covers:
            if jumps:
                self.try_move(i, None, new := self.draw(i), log_chance + self.log_proposal(i, new, newcomers + 1))
        elif jumps:
            self.try_move(i, now, None, log_chance - self.log_proposal(i, now, newcomers))
        elif kind == "exchange":
            self.try_exchange(i, log_chance)
        elif kind == "slide":
            lookout = self.lookouts[self.roll(self.views)]
            eye, step_m = F([lookout["x_m"], lookout["y_m"]]), F(0.2) * 2 ** self.roll(3) * self.normal()
            away = now[:2] - eye
            if (stretch := 1 + step_m / np.sqrt(sum(away * away) + F(1e-6))) > 0:
                self.try_move(i, now, np.append(eye + stretch * away, now[2:]), log_chance - self.log(stretch))
        else:
            sizes, shares = (5, F([1, 1, 0, 0])) if kind == "position" else (4, F([0, 0, 0.5, 0.125]))
            step_m, draws = F(0.025) * 2 ** self.roll(sizes), F([self.normal(), self.normal()])
            self.try_move(i, now, now + shares * step_m * np.tile(draws, 2), log_chance)

    def note(self):
        for i in self.covers:
            slot, body = self.slots[i], self.body(i)
            total, n = np.array(slot["sum"].item(), F), F(slot["samples"])
            if n:
                east, north = (body - total / n)[:2]
                slot["sum_m2"] += (east * east + north * north) * n / (n + 1)
            slot["sum"], slot["samples"] = tuple(total + body), n + 1

    def conclude(self):
        used = self.slots[: self.used]
        used["there"] = 2 * used["samples"] > self.samples
        for slot in used:
            slot["body"] = tuple(np.array(slot["sum"].item(), F) / max(F(slot["samples"]), 1))
        self.covers = covers = {i: self.cover(self.body(i)) for i in np.flatnonzero(used["there"])}
        for i in covers:
            used[i]["gain_nats"] = -self.nats(covers, {j: cover for j, cover in covers.items() if j != i})


def run_chains(all_slots, bodies, census, merits, **given):
    for number in range(given["chains"]):
        chain = Chain(number, all_slots[number * given["capacity"] :][: given["capacity"]], given)
        for i in range(chain.known):
            chain.try_move(i, None, mean_of(chain.beliefs[i]), IMPOSSIBLE)
        merits[number] = 0
        for sample in range(-chain.burn_in, chain.samples):
            for _ in range(chain.moves):
                chain.step()
            if sample >= 0:
                chain.note()
                merits[number] += chain.density
                census[number, sample] = len(chain.covers)
        chain.conclude()
        bodies[number] = np.pad(sum(chain.covers.values(), np.zeros(chain.pixels, int)), (0, RUN))
