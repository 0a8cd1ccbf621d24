"""Check a format 2 record by docs/format.md alone: python verifier.py STUDY

It checks the chain, the files, the order of events, and each contrast that is a plain difference of means.
"""

import csv
import hashlib
import json
import math
import re
import sys
from collections import Counter, defaultdict
from decimal import Context, Decimal, localcontext
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from scipy import optimize, stats

SIGHTS = ["nothing", "outputs", "seals", "verdicts"]


def require(holds, what):
    if not holds:
        raise SystemExit(f"invalid: {what}")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def canonical(value):
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: name.encode("utf-16-be"))
        return "{" + ",".join(f"{canonical(name)}:{canonical(value[name])}" for name in names) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if not isinstance(value, float):
        return json.dumps(value, ensure_ascii=False)
    digits = Decimal(repr(value + 0.0)).normalize()
    return f"{digits:f}" if value == 0 or 1e-6 <= abs(value) < 1e21 else f"{digits:e}"


def chain(content):
    previous = ""
    for number, line in enumerate(content.split(b"\n")[:-1], start=1):
        event = json.loads(line)
        require(canonical(event).encode() == line, f"line {number} is not canonical")
        own = event.pop("hash")
        require(sha256(canonical(event).encode()) == own, f"the hash of line {number}")
        require(event["previous"] == previous, f"the chain at line {number}")
        previous = own
        yield event


def cell_name(stage, values):
    if not values:
        return stage
    spelled = {key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()}
    exact = ",".join(f"{key}={spelled[key]}" for key in sorted(values))
    safe = re.sub(r"^\.|\.$|[^a-z0-9_=,.+-]", "_", exact.lower())[:96]
    if safe != exact or any("=" in key + text for key, text in spelled.items()):
        safe += "-" + sha256(json.dumps(values, sort_keys=True).encode())[:8]
    return f"{stage}/{safe}"


def shown_by(event):
    kind = event["event"]
    if kind == "looked" or (kind == "concluded" and event["state"] != "stopped") or event.get("replicates"):
        return 3
    has_left = event.get("result") in ("complete", "stopped") or event.get("outputs") or event.get("printed")
    outputs = kind == "collected" or has_left or event.get("results_existed")
    return max(2 * (kind == "opened"), bool(outputs), SIGHTS.index(event.get("seen", "nothing")))


class Order:
    """Each method is the rule for the event of its name."""

    def __init__(self, record):
        self.record, self.plan, self.version, self.seen, self.spent, self.step = record, None, 0, 0, 0, 0
        self.attempts, self.running, self.complete, self.ruled_out = Counter(), set(), {}, {}
        self.is_skipped, self.was_skipped, self.tables, self.ended = set(), set(), {}, False
        self.built_on, self.chosen, self.ran_with = set(), {}, {}

    def apply(self, event):
        kind = event["event"]
        require(self.plan or kind in ("frozen", "lost"), "an event before the plan")
        require(
            not self.ended or kind in ("frozen", "timestamped", "repaired", "lost"), "an event after the end"
        )
        if kind not in ("timestamped", "repaired", "lost"):
            getattr(self, kind)(event)
        self.seen = max(self.seen, shown_by(event))

    def frozen(self, event):
        require(event["version"] == self.version + 1 and event["format"] == 2 and not self.running, "frozen")
        self.version += 1
        manifest, plan = (
            (self.record / f"v{self.version}/{name}.json").read_bytes() for name in ("frozen", "plan")
        )
        require(sha256(manifest) == event["digest"], "the digest")
        require(json.loads(manifest)["plan"] == sha256(plan), "the plan's hash")
        least = max(self.seen, bool(event.get("results_existed"))) if self.plan else 0
        require(SIGHTS.index(event.get("seen", "nothing")) >= least, "what had been seen")
        old, self.plan, self.kept, rerun = (
            self.plan,
            json.loads(plan),
            event.get("kept", []),
            event.get("rerun", []),
        )
        forecast = any(self.complete.get(cell, {}).get("forecasts") for cell in rerun)
        self.step = 0 if forecast or not old or old["budget"] != self.plan["budget"] else self.step
        self.stages, points, self.cells = {stage["name"]: stage for stage in self.plan["stage"]}, {}, {}
        self.trials, self.parent, self.failed, self.owed = {}, {}, Counter(), set()
        for name, stage in self.stages.items():
            if select := stage.get("select"):
                require(name not in self.kept, "a kept selection")
                points[name] = self.add_trials(name, select, points[select["from"]])
            else:
                own, parents = list(points_of(stage)), points.get(stage["each"], [{}])
                points[name] = [parent | values for parent in parents for values in own]
                for parent, values in product(parents if stage["each"] else [], own):
                    self.parent[cell_name(name, parent | values)] = cell_name(stage["each"], parent)
            self.cells[name] = {cell_name(name, values) for values in points[name]}
        self.turns, self.look_of = turns(self.plan, points)
        self.look, self.has_stopped = 1, False
        self.complete |= {
            cell: end for cell, end in self.ruled_out.items() if cell.split("/")[0] in self.kept
        }
        self.ruled_out |= {cell: self.complete.pop(cell) for cell in rerun if cell in self.complete}
        self.forget(self.complete.keys() - set().union(*self.cells.values()))
        self.was_skipped, self.is_skipped = self.was_skipped | self.is_skipped, set()
        self.tables = {name: self.tables[name] for name in event.get("kept_tables", [])}
        self.begun, self.halted, self.ended = set(), False, False
        self.forget_other_choices()

    def add_trials(self, name, select, points):
        by, averaged, groups = select.get("by", []), select.get("average_over"), {}
        if averaged is None:
            averaged = {key for point in points for key in point if re.fullmatch("(.*_)?seed|fold", key)} - {
                *by
            }
        for point in points:
            group = {key: point[key] for key in by}
            groups[cell_name(name, group)] = group
            values = json.dumps({key: point[key] for key in sorted(point) if key not in averaged})
            trials = self.trials.setdefault(cell_name(name, group), defaultdict(list))
            trials[values].append(cell_name(select["from"], point))
        return list(groups.values())

    def selected(self, event):
        cell, scores, chosen = event["cell"], event["scores"], event.get("chosen", "")
        require(cell in self.trials, "selected")
        self.start({"cell": cell, "attempt": self.attempts[cell] + 1})
        trials = self.trials[cell]
        require(
            scores.keys() == {c for cells in trials.values() for c in cells if not self.is_gap(c)}, "scores"
        )
        means = {
            values: np.mean([scores[each] for each in cells])
            for values, cells in trials.items()
            if None not in map(scores.get, cells)
        }
        pick = max if self.stages[cell.split("/")[0]]["select"]["better"] == "higher" else min
        top = pick(means.values(), default=0)
        best = next(
            (values for values, mean in means.items() if math.isclose(mean, top, rel_tol=1e-12)), None
        )
        require(chosen == (trials[best][0] if best else ""), "the choice")
        self.chosen[cell] = self.ran_with[cell] = best and (self.choice_for(chosen), best)
        result = "complete" if best else "stopped"
        self.finished({"cell": cell, "attempt": self.attempts[cell], "spent": self.spent, "result": result})
        self.forget_other_choices()

    def root(self, cell):
        return self.root(self.parent[cell]) if cell in self.parent else cell

    def choice_for(self, cell):
        return self.chosen.get(self.root(cell)) if self.root(cell) in self.trials else None

    def forget_other_choices(self):
        known = [c for c in self.complete if self.root(c) in self.complete or self.root(c) not in self.trials]
        if outdated := {cell for cell in known if self.ran_with[cell] != self.choice_for(cell)}:
            self.forget(outdated)
            self.turn(*{cell.split("/")[0] for cell in outdated}, even_if_kept=True)

    def is_gap(self, cell):
        return self.complete.get(cell, {}).get("gave_up") or (
            cell in self.parent and self.is_gap(self.parent[cell])
        )

    def started(self, event):
        require(event["cell"] not in self.trials, "a selection was started")
        self.start(event)

    def start(self, event):
        cell, stage = event["cell"], event["cell"].split("/")[0]
        require(
            self.is_due(stage) and cell in self.counting(stage) - self.running - self.complete.keys(),
            "started",
        )
        self.attempts[cell] += 1
        require(event["attempt"] == self.attempts[cell], "the attempt")
        if stage in self.was_skipped:
            self.was_skipped.remove(stage)
            self.turn(stage)
        self.running.add(cell)
        self.ran_with[cell], results = self.choice_for(cell), self.plan["results"]
        self.tables = {name: file for name, file in self.tables.items() if stage not in results[name]["from"]}
        self.begun.add(stage)
        self.ruled_out.pop(cell, None)

    def submitted(self, event):
        require(event["cell"] in self.running, "submitted")

    def opened(self, event):
        require(
            self.is_due(event["stage"]) and event["seal"] in self.stages[event["stage"]]["opens"], "opened"
        )

    def finished(self, event):
        cell = event["cell"]
        require(cell in self.running and event["attempt"] == self.attempts[cell], "finished")
        require(event["spent"] >= self.spent, "the clock")
        self.running.remove(cell)
        self.spent, self.halted = event["spent"], self.halted or event["result"] == "stopped"
        policy = self.stages[cell.split("/")[0]].get("on_failure")
        has_failed = bool(policy) and event["result"] == "failed"
        self.failed[cell] += has_failed
        gave_up = has_failed and self.failed[cell] > policy.get("retries", 0)
        require(event.get("gave_up", False) == gave_up, "the retries")
        self.owed |= {cell} if has_failed else set()
        if gave_up and policy.get("then") != "missing":
            self.halted = True
        elif gave_up or event["result"] == "complete":
            self.complete[cell] = event
            self.owed.discard(cell)

    def skipped(self, event):
        stage = event["stage"]
        require(self.is_due(stage) and not self.stages[stage]["gate"] and stage not in self.begun, "skipped")
        if self.cells[stage] & self.complete.keys():
            self.forget(self.cells[stage])
            self.turn(stage)
        self.is_skipped.add(stage)

    def shrunk(self, event):
        self.step += 1
        require(event["step"] == self.step <= len(self.plan["budget"]["shrink"]), "shrunk")

    def looked(self, event):
        require(self.turns and self.is_due(self.turns[-1]) and self.is_up_to_date(self.turns[-1]), "looked")
        require(not self.has_stopped and event["look"] == self.look, "the look's number")
        self.has_stopped = bool(event.get("stopped"))
        if not self.has_stopped:
            self.look += 1
            require(self.look <= max(self.look_of.values()), "the last look")
            return
        self.forget({cell for cell, look in self.look_of.items() if look > self.look})
        if self.built_on != (counted := self.counting(self.turns[-1])):
            self.turn(*self.turns)
        self.built_on = counted

    def collected(self, event):
        table = self.plan["results"].get(event["table"])
        require(
            table and event["table"] not in self.tables and all(map(self.is_settled, table["from"])),
            "collected",
        )
        self.tables[event["table"]] = next(iter(event.get("files", [])), None)

    def concluded(self, event):
        is_whole = (
            all(map(self.is_settled, self.stages)) and self.tables.keys() == self.plan["results"].keys()
        )
        require(not self.running and (is_whole or event["state"] != "decided"), "concluded")
        limits = [self.plan["budget"]["wall"], self.plan["budget"]["pool"], self.halted, event.get("tainted")]
        limits += [stage["gate"].get("watch") for stage in self.stages.values() if stage["gate"]]
        require(event["state"] != "stopped" or not self.owed or any(limits), "a failed cell's retries")
        self.ended = True

    def counting(self, stage):
        cells = (cell for cell in self.cells[stage] if self.look_of.get(cell, 0) <= self.look)
        return {cell for cell in cells if not self.is_gap(cell)}

    def takes_turns(self, stage):
        return stage in self.turns and not self.has_stopped and stage not in self.is_skipped

    def is_up_to_date(self, stage):
        return stage in self.is_skipped or self.counting(stage) <= self.complete.keys()

    def is_settled(self, stage):
        return self.is_up_to_date(stage) and not self.takes_turns(stage)

    def is_due(self, stage):
        names = list(self.stages)
        is_open = stage in names and stage not in self.is_skipped and not self.halted
        is_ready = self.is_up_to_date if self.takes_turns(stage) else self.is_settled
        return is_open and all(map(is_ready, names[: names.index(stage)]))

    def forget(self, cells):
        self.complete = {cell: end for cell, end in self.complete.items() if cell not in cells}

    def turn(self, *changed, even_if_kept=False):
        stale, names = set(changed), list(self.stages)
        for at, name in enumerate(names):
            is_spared = name in changed or (name in self.kept and not even_if_kept)
            if not is_spared and any(
                reads(self.stages, name, each) for each in stale.intersection(names[:at])
            ):
                stale.add(name)
                self.forget(self.cells[name])
        results = self.plan["results"]
        self.tables = {
            name: file for name, file in self.tables.items() if not stale & set(results[name]["from"])
        }


def points_of(stage):
    asked, search = stage.get("sequential", {}), stage.get("search", {})
    looks = asked.get("looks", 24)
    for matrix in stage["matrix"] if isinstance(stage["matrix"], list) else [stage["matrix"]]:
        listed = {key: values for key, values in matrix.items() if isinstance(values, list)}
        space = {key: each for key, each in matrix.items() if key not in listed}
        if asked.get("items"):
            listed["look"] = range(1, 1 + (looks if isinstance(looks, int) else len(looks) + 1))
        draws, number = [], 0
        while len(draws) < (search["trials"] if space else 1):
            number += 1
            drawn = {
                key: draw(each, f"{search.get('seed', 0)}/{key}/{number}") for key, each in space.items()
            }
            draws += [] if drawn in draws else [drawn]
        for drawn, row in product(draws, product(*listed.values())):
            yield dict(zip(listed, row, strict=True)) | drawn


def draw(distribution, label):
    [(kind, values)] = distribution.items()
    with localcontext(prec=34):
        u = Decimal(int.from_bytes(hashlib.sha256(label.encode()).digest()[:8], "little")) / 2**64
        if kind == "choice":
            return values[int(u * len(values))]
        a, b = (Decimal(json.dumps(end)) for end in values)
        if kind == "integer":
            return int(a) + int(u * (b - a + 1))
        exact = a + u * (b - a) if kind == "uniform" else a * (u * (b / a).ln()).exp()
    return float(min(max(Context(prec=6).plus(exact), a), b))


def turns(plan, points):
    """The stages that take turns, and the look of each cell that has one."""
    stages = plan["stage"]
    if (at := next((at for at, stage in enumerate(stages) if stage.get("sequential")), None)) is None:
        return [], {}
    asked, names = stages[at]["sequential"], [stages[at]["name"]]
    key, shrunk = asked.get("over") or "look", [step["skip"] for step in plan["budget"]["shrink"]]
    for parent, child in reversed(list(pairwise(stages[: at + 1]))):
        waits = parent["stop"] or child["when"] or child["if_affordable"] or child["opens"]
        waits = waits or child["name"] in shrunk or in_braces(child, parent)
        if waits or child["each"] != parent["name"] or key not in points[parent["name"]][0]:
            break
        names.insert(0, parent["name"])
    values = list(dict.fromkeys(point[key] for point in points[names[-1]]))
    counts, looks, size = values, asked.get("looks", 24), len(values)
    if asked.get("over"):
        values = [values[index] for index in np.argsort(words(plan["inference"]["seed"], -1, size))]
        if isinstance(looks, int):
            looks = range(3, size) if size - 3 < looks else np.geomspace(size, 3, looks).round()
        counts = sorted({*looks, size})
    borne = list(names)
    borne.extend(stage["name"] for stage in stages[at + 1 :] if stage["each"] in borne)
    cells = {cell_name(name, point): values.index(point[key]) for name in borne for point in points[name]}
    return names, {cell: 1 + sum(count <= place for count in counts) for cell, place in cells.items()}


def in_braces(stage, earlier):
    return f"{{{earlier['name']}}}" in json.dumps([stage["run"], stage["env"]])


def reads(stages, name, other):
    stage, earlier = stages[name], stages[other]
    if stage.get("select"):
        return stage["select"]["from"] == other
    trials = stages.get(stage["each"], {}).get("select", {}).get("from")
    if stage["gate"] or earlier["gate"]:
        return bool(stage["gate"]) and stage["gate"]["curves"] == earlier["name"]
    named = stage["needs"] is None or earlier["name"] in (*stage["needs"], stage["each"], trials)
    return named or in_braces(stage, earlier) or bool(set(stage["opens"]) & set(earlier["seals"]))


def score_interval(d, alpha):
    n, z = len(d), stats.norm.ppf(1 - alpha)

    def low(won, lost):
        def excess(g):
            b = (2 - won + lost) * g - won - lost
            q = (math.sqrt(max(0, b * b + 8 * lost * g * (1 - g))) - b) / 4
            return won - lost - g - 0.25 / n - z * math.sqrt(max(0, 2 * q + g * (1 - g)) / n)

        return -1 if excess(-1) <= 0 else optimize.brentq(excess, -1, won - lost, xtol=1e-15)

    return low(np.mean(d > 0), np.mean(d < 0)), -low(np.mean(d < 0), np.mean(d > 0))


def guarded_interval(a, b, alpha):
    d, n, tiny = b - a, len(a), 2**-50 * (abs(a).max() + abs(b).max())
    m, is_constant, spread = d.mean(), np.ptp(d) <= tiny, max(np.ptp(a), np.ptp(b))
    e = d - m if not is_constant else np.zeros(n)
    s, skew = math.sqrt(sum(e**2) / (n * (n - 1))), 0 if is_constant else sum(e**3) / sum(e**2) ** 1.5
    t = stats.t.ppf(1 - alpha, n - 1)
    c = skew * (2 * min(t, 4) ** 2 + 1) / 6
    r = spread if sum(abs(d) > tiny) <= min(5, (n - 1) // 2) else 2 * abs(m) * is_constant
    unseen = (1 - alpha ** (1 / n)) * max(abs(e).max(), r * (spread > tiny))
    if not s and not unseen:
        return None, None
    return m - max(s * (t + max(0, -c)), unseen), m + max(s * (t + max(0, c)), unseen)


def words(seed, stream, count):
    key = int.from_bytes(hashlib.sha256(f"{seed}/{stream}".encode()).digest()[:8], "little")
    x = np.uint64(key) + np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def percentile_interval(d, alpha, seed, resamples):
    x = words(seed, 0, resamples * ((len(d) + 1) // 2))
    halves = np.column_stack([x & 0xFFFFFFFF, x >> 32]).reshape(resamples, -1)[:, : len(d)]
    return tuple(np.quantile(d[halves * len(d) >> 32].mean(axis=1), [alpha, 1 - alpha]))


def difference(a, b, method, level=0.95, seed=0, resamples=10_000):
    """The value and its interval."""
    a, b, alpha = np.array(a, float), np.array(b, float), (1 - level) / 2
    if method == "percentile":
        return (b - a).mean(), *percentile_interval(b - a, alpha, seed, resamples)
    for right in (1, 100):
        if set(a) | set(b) <= {0, right}:
            return (b - a).mean(), *(right * end for end in score_interval(b - a, alpha))
    return (b - a).mean(), *guarded_interval(a, b, alpha)


def unit_scores(path, table, arm, column):
    with path.open(newline="", encoding="utf-8") as file:
        file.readline()
        header, *rows = ([field.removeprefix("'") for field in row] for row in csv.reader(file))
    rows = [dict(zip((table["rename"].get(each, each) for each in header), row, strict=True)) for row in rows]
    keys = [*table["unit"], *reversed(table["average_over"])]
    number = {"true": 1, "false": 0}
    scores = {
        tuple(row[key] for key in keys): float(number.get(row[column], row[column]))
        for row in rows
        if row[table["arm"]] == arm
    }
    for _ in table["average_over"]:
        groups = defaultdict(list)
        for key, score in scores.items():
            groups[key[:-1]].append(score)
        scores = {key: np.mean(group) for key, group in groups.items()}
    by_value = all(re.fullmatch(r"-?\d+", unit) for (unit,) in scores)
    return [scores[key] for key in sorted(scores, key=lambda key: int(key[0]) if by_value else key[0])]


def recompute(record, order):
    plan, inference = order.plan, order.plan["inference"]
    recorded = json.loads((record / f"v{order.version}/outcome.json").read_bytes())["outcome"]["contrasts"]
    whens = " ".join(rule["when"] or "" for each in plan["verdict"].values() for rule in each["rules"])
    family = set(re.findall(r"(\w+)\.[a-z]", whens)) if plan["family"] == "simultaneous" else set()
    for name, found in recorded.items():
        contrast = plan["contrast"][name]
        table, method = plan["results"][contrast["table"]], contrast["interval"] or inference["interval"]
        arms = re.fullmatch(r"mean\((\w+)\.(\w+)\) - mean\((\w+)\.(\w+)\)", contrast["value"])
        others = (table["cluster"], table["strata"], table["exact"], table["where"], contrast["where"])
        others += (set(table["from"]) & set(order.turns),)
        if not arms or any(others) or len(table["unit"]) != 1 or found["missing"] or method == "bca":
            continue
        b, a = (
            unit_scores(record / order.tables[contrast["table"]], table, *arms.groups()[at : at + 2])
            for at in (0, 2)
        )
        level = contrast["level"] or inference["level"]
        level = 1 - (1 - level) / len(family) if name in family else level
        ours = difference(a, b, method, level, inference["seed"], inference["resamples"])
        theirs = [found["value"], found["low"], found["high"]]
        require(np.allclose(ours, theirs, rtol=1e-9, atol=1e-9 * max(map(abs, ours))), f"the contrast {name}")
        yield name


def verify(study):
    record = Path(study) / "record"
    order, files = Order(record), {}
    for event in chain((record / "ledger.jsonl").read_bytes()):
        for name, own in event.get("files", {}).items():
            require(
                files.setdefault(name, own) == own == sha256((record / name).read_bytes()), f"the file {name}"
            )
        order.apply(event)
    return list(recompute(record, order)) if order.ended else []


if __name__ == "__main__":
    print("valid; recomputed:", *verify(sys.argv[1]))
