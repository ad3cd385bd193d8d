"""Twins of the multiview kernels. They draw whole images for every move, where the kernels touch one body's pixels."""

import numpy as np

F = np.float32
IMPOSSIBLE, DRAWS, RUN = F(-1e9), 4096, 16
KINDS = ["add"] * 2 + ["remove"] * 2 + ["known"] + ["exchange"] * 2 + ["slide"] * 2 + ["position"] * 5 + ["shape"] * 2


def outline(body, model):
    """Which pixels the ellipsoid covers, and how far it is along the floor."""
    (x, y, height, radius), p = body, model["projection"].reshape(3, 4)
    nothing = np.zeros(model["width"] * model["height"], bool), 0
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
    rows, columns = np.arange(model["height"], dtype=F)[:, None], np.arange(model["width"], dtype=F)
    below = rows - v
    middle = u + uv / vv * below
    reach = np.sqrt(max(uu - uv * uv / vv, F(0)) * np.maximum(1 - below * below * (1 / vv), 0))
    inside = (
        (rows > v - np.sqrt(vv)) & (rows <= v + np.sqrt(vv)) & (columns > middle - reach) & (columns <= middle + reach)
    )
    east, north = x - model["x_m"], y - model["y_m"]
    return inside.ravel(), int(min(100 * np.sqrt(east * east + north * north), 30000))


def ranges_cm(body, view_models):
    """For every pixel of every view; beyond everything where the body is not."""
    return np.concatenate([np.where(*outline(body, model), 1 << 20) for model in view_models])


def paint_people(view_models, occluder_cm, people, views, count, nearest_cm, owners):
    bodies = people.view(F).reshape(-1, 4)[:count]
    layers = np.array([occluder_cm[: len(owners)], *(ranges_cm(body, view_models) for body in bodies)])
    owners[:], nearest_cm[:] = layers.argmin(axis=0) - 1, layers.min(axis=0)


def hashed(x):
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    x = (x ^ x >> 15) * 0x846CA68B % 2**32
    return x ^ x >> 16


def log_gaussian(off, sd):
    return F(-0.5) * (off / sd) * (off / sd)


def mean_of(belief):
    return np.array(belief["mean"].item(), F)


def log_place(belief, body):
    x, y = log_gaussian((body - mean_of(belief))[:2], belief["place_sd_m"])
    return x + y


def usual_radius(belief, height):
    return belief["mean"]["radius_m"] * height / belief["mean"]["height_m"]


def log_shape(belief, body):
    taller, wider = body[2] - belief["mean"]["height_m"], body[3] - usual_radius(belief, body[2])
    return log_gaussian(taller, belief["shorter_sd_m" if taller < 0 else "taller_sd_m"]) + log_gaussian(
        wider, belief["radius_sd_m"]
    )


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
        self.prior, self.slots, self.used, self.log_posterior = self.prior_parameters[0], slots, self.known, F(0)
        self.state = hashed((hashed(self.seed) + number) % 2**32)
        slots[:] = np.zeros((), slots.dtype)
        self.covers = {}

    def randint(self, sides):
        self.state = (self.state + 0x9E3779B9) % 2**32
        return hashed(self.state) * sides >> 32

    def normal(self):
        return self.normals[self.randint(DRAWS)]

    def log(self, x):
        fraction, doublings = np.frexp(x)
        return self.logs[int(fraction * DRAWS)] - F(12 - doublings) * self.logs[2]

    def body(self, i):
        return np.array(self.slots[i]["body"].item(), F)

    def belief(self, i):
        return self.beliefs[i] if i < self.known else self.prior["newcomer"]

    def cell(self, body):
        prior = self.prior
        column, row = np.floor((body[:2] - F([prior["west_m"], prior["south_m"]])) / prior["cell_m"]).astype(int)
        return row * prior["columns"] + column if 0 <= column < prior["columns"] and 0 <= row < prior["rows"] else None

    def log_prior(self, i, body):
        prior, cell = self.prior, self.cell(body)
        human = prior["min_height_m"] <= body[2] <= prior["max_height_m"]
        if cell is None or not (human and prior["min_radius_m"] <= body[3] <= prior["max_radius_m"]):
            return IMPOSSIBLE
        belief, (total, arrivals) = self.belief(i), map(F, self.cells[cell].item())
        total += belief["log_odds"] + max(log_place(belief, body), -prior["leap_nats"]) if i < self.known else arrivals
        total += log_shape(belief, body)
        for other in sorted(self.covers.keys() - {i}):
            east, north = (body - self.body(other))[:2]
            closeness = 1 - (east * east + north * north) / np.square(body[3] + self.body(other)[3])
            total += -prior["crowding_nats"] * max(closeness, F(0))
        return total

    def log_proposal(self, i, body, newcomers):
        if i < self.known:
            return log_place(self.belief(i), body) + log_shape(self.belief(i), body)
        cell = self.cell(body)
        return (0 if cell is None else self.log_births[cell]) + log_shape(self.belief(i), body) + self.logs[newcomers]

    def cover(self, body):
        return ranges_cm(body, self.view_models) < self.occluder_cm[:-RUN]

    def nats(self, before, after):
        old, new = (
            self.evidence[:-RUN][sum(c.values(), np.zeros(self.pixels, int)) > 0].sum() for c in (before, after)
        )
        return self.prior["nats_per_unit"] * F(new - old)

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
            self.log_posterior += gain
            self.apply(i, new)

    def draw(self, i):
        belief, prior = self.belief(i), self.prior
        new = mean_of(belief)
        if i < self.known:
            new[:2] += belief["place_sd_m"] * F([self.normal(), self.normal()])
        else:
            row, column = divmod(self.birth_cells[self.randint(DRAWS)], prior["columns"])
            within = F([column, row]) + (F([self.randint(64), self.randint(64)]) + F(0.5)) / 64
            new[:2] = F([prior["west_m"], prior["south_m"]]) + prior["cell_m"] * within
        shorter, taller = belief["shorter_sd_m"], belief["taller_sd_m"]
        side = -shorter if (shorter + taller) * F(self.randint(DRAWS)) / DRAWS < shorter else taller
        new[2] += side * abs(self.normal())
        new[3] = usual_radius(belief, new[2]) + belief["radius_sd_m"] * self.normal()
        return new

    def try_exchange(self, i, log_chance):
        j, view = self.randint(self.used), self.randint(self.views)
        chosen = self.view_models[[view, (view + 1 + self.randint(self.views - 1)) % self.views]]
        eyes, old = np.stack([chosen["x_m"], chosen["y_m"]], axis=1), (self.body(i), self.body(j))
        if i == j or j not in self.covers or not (new := exchanged(eyes, *old)) or not exchanged(eyes, *new):
            return
        one, two = (floor_per_bearing(eyes, b) / floor_per_bearing(eyes, a) for a, b in zip(old, new, strict=True))
        if (first := self.gain(i, old[0], new[0])) == IMPOSSIBLE:
            return
        self.apply(i, new[0])
        if (gain := first + self.gain(j, old[1], new[1])) > log_chance - self.log(one * two):
            self.log_posterior += gain
            self.apply(j, new[1])
        else:
            self.apply(i, old[0])

    def step(self):
        kind, known, newcomers = KINDS[self.randint(len(KINDS))], self.known, self.used - self.known
        log_chance = self.logs[1 + self.randint(DRAWS)] - self.logs[DRAWS]
        first, among = {"remove": (known, newcomers), "known": (0, known)}.get(kind, (0, self.used))
        i = self.used if kind == "add" else first + self.randint(among)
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
            model = self.view_models[self.randint(self.views)]
            eye, step_m = F([model["x_m"], model["y_m"]]), F(0.2) * 2 ** self.randint(3) * self.normal()
            away = now[:2] - eye
            if (stretch := 1 + step_m / np.sqrt(sum(away * away) + F(1e-6))) > 0:
                self.try_move(i, now, np.append(eye + stretch * away, now[2:]), log_chance - self.log(stretch))
        else:
            sizes, shares = (5, F([1, 1, 0, 0])) if kind == "position" else (4, F([0, 0, 0.5, 0.125]))
            step_m, draws = F(0.025) * 2 ** self.randint(sizes), F([self.normal(), self.normal()])
            self.try_move(i, now, now + shares * step_m * np.tile(draws, 2), log_chance)

    def take_sample(self):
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
            used[i]["log_ratio_nats"] = -self.nats(covers, {j: cover for j, cover in covers.items() if j != i})


def run_chains(all_slots, bodies, cardinality, log_posteriors, **given):
    for number in range(given["chains"]):
        chain = Chain(number, all_slots[number * given["capacity"] :][: given["capacity"]], given)
        for i in range(chain.known):
            chain.try_move(i, None, mean_of(chain.beliefs[i]), IMPOSSIBLE)
        log_posteriors[number] = 0
        for sample in range(-chain.burn_in, chain.samples):
            for _ in range(chain.moves):
                chain.step()
            if sample >= 0:
                chain.take_sample()
                log_posteriors[number] += chain.log_posterior
                cardinality[number, sample] = len(chain.covers)
        chain.conclude()
        bodies[number] = np.pad(sum(chain.covers.values(), np.zeros(chain.pixels, int)), (0, RUN))
