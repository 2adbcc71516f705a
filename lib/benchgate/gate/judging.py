"""Putting a case's questions to the rules, and writing their answers into its record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchgate.gate import explaining
from benchgate.gate.change import Change
from benchgate.gate.pairing import Pair, why_incomparable
from benchgate.gate.questions import Ending, Limit, Movement, Presence
from benchgate.gate.recording import on_earlier_items
from benchgate.gate.rules import RULES, decide
from benchgate.gate.terms import Policy, Terms, Tolerance, absolute
from benchgate.gate.thresholds import against_rival
from benchgate.model.entry import Gate
from benchgate.model.metrics import Metric
from benchgate.model.records import (
    Anchor,
    CaseRecord,
    Comparison,
    Finding,
    Outcome,
    Scores,
    Threshold,
    Verdict,
)

_RISING_SEVERITY = ("passed", "known_miss", "skipped", "failed", "error")
_AGAINST_THE_BASELINE = {rule.name for rule in RULES if rule.about in (Presence, Movement)}


class Judge:
    """Judges one case. `findings` has the answer to each question so far.

    `measured` are the metrics that `record` was made from, if they are at hand. With them, even AP
    or a mean over seeds can be compared on the old items of a test set that has grown.
    """

    def __init__(
        self,
        record: CaseRecord,
        terms: Terms,
        baseline: Scores | None = None,
        policy: Policy | None = None,
        measured: Mapping[str, Metric] | None = None,
        *,
        any_samples: bool = False,
    ) -> None:
        self.record, self.terms, self._policy = record, terms, policy or Policy()
        self._baseline, self._measured, self._any_samples = baseline, measured, any_samples
        self._answers: dict[tuple[str, str | None], Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        """While the baseline is being updated, nothing fails against it."""
        updating = self._policy.updating
        return [f for f in self._answers.values() if not (updating and is_regression(f))]

    def judge(self) -> list[Finding]:
        record, terms = self.record, self.terms
        record.repeatable = terms.repeatable
        record.headline = terms.headline_of(record) or record.headline
        self._against_baseline()
        for name in dict.fromkeys([*terms.gates, *filter(None, [record.headline])]):
            self.check_threshold(name, terms.gates.get(name))
        return self.findings

    def check_threshold(self, name: str, gate: Gate | None) -> None:
        record = self.record
        gate = gate if gate and (gate.limits or gate.beats) else None
        limit = Limit(name, gate, record)
        if gate and gate.beats and limit.value is not None and not record.ineligible:
            rivals = self.terms.rivals[gate.beats].items()
            contests = tuple(against_rival(name, gate, record, *rival) for rival in rivals)
            limit = replace(limit, contests=contests)
            self._note(*(contest.text for contest in contests if contest.won))
        rule = decide(limit)
        if gate:
            asked = gate.model_dump(exclude={"tolerance"})
            record.thresholds[name] = Threshold(**asked, met=rule.name == "met", rule=rule.name)
        if gate and gate.known_miss and rule.name == "met":
            self._note(f"{name} now meets its threshold; remove its known_miss")
        unbounded = gate and (gate.ceiling, gate.floor) == (None, None) and not record.ineligible
        if rule.name == "known_miss" and unbounded and record.baseline == "absent":
            self._note(f"nothing bounds the known miss on {name}: give it a ceiling or a floor")
        self._answer("limit", name, rule.name, rule.outcome, explaining.of_limit(rule.name, limit))

    def compare(self, name: str, tolerance: Tolerance | None, pair: Pair | None = None) -> None:
        """One metric against the baseline. Without a tolerance, only a guard's collapse fails."""
        if self._baseline is None or self.record.baseline != "compared":
            return
        pair = pair or self._pair(self._baseline)
        old, new = pair.before.metrics.get(name), self.record.metrics.get(name)
        matters = tolerance is not None or name in self.terms.guards
        if old is None:
            if tolerance is not None:
                self._presence(Presence(name, absent=True, strict=self._policy.strict))
        elif new is None:
            self._presence(Presence(name, vanished=True, custom=old.custom))
        elif (old.unit, old.better, old.statistic) != (new.unit, new.better, new.statistic):
            if matters:
                self._presence(Presence(name, incomparable="its unit or direction changed"))
        elif name not in pair.after.metrics:
            if matters:
                why = "the test set grew, and it is not known on the old items alone"
                self._presence(Presence(name, incomparable=why))
        else:
            self._movement(Change(pair, name), tolerance)

    def _against_baseline(self) -> None:
        record, terms, baseline = self.record, self.terms, self._baseline
        tolerances = dict(terms.tolerances)
        if record.headline in terms.headlines:
            tolerances.setdefault(str(record.headline), terms.headlines[str(record.headline)])
        for name, metric in record.metrics.items():
            metric.tolerance, metric.comparison = tolerances.get(name), None
        if baseline is None:
            record.baseline = None if self._policy.updating else "absent"
            self._presence(Presence(absent=True, strict=self._policy.strict))
            return
        if why := why_incomparable(baseline, record, any_samples=self._any_samples, may_grow=True):
            record.baseline = "incomparable"
            self._presence(Presence(incomparable=why))
            return
        record.baseline, pair = "compared", self._pair(baseline)
        record.new_items = pair.added
        # A headline that the baseline lacks, as a median that was infinite, yields to the next.
        if (headline := terms.headline_of(baseline)) and record.headline not in baseline.metrics:
            tolerances = {headline: terms.headlines[headline], **terms.tolerances}
        # A user's own test may not have been selected, and a time is never compared.
        names = {n for n, m in baseline.metrics.items() if not (m.custom or m.volatile)}
        names |= {n for n, m in record.metrics.items() if not m.volatile} | tolerances.keys()
        for name in sorted(names, key=lambda name: (name != record.headline, name)):
            self.compare(name, tolerances.get(name), pair)

    def _pair(self, baseline: Scores) -> Pair:
        after = on_earlier_items(baseline, self.record, self._measured or {})
        return Pair(baseline, after, len(self.record.item_ids) - len(after.item_ids))

    def _presence(self, presence: Presence) -> None:
        rule = decide(presence)
        text = explaining.of_presence(rule.name, presence)
        if rule.outcome == "passed" and text and not self._policy.updating:
            self._note(text)
        self._answer("baseline", presence.name, rule.name, rule.outcome, text)

    def _movement(self, change: Change, tolerance: Tolerance | None) -> None:
        name, metric = change.name, self.record.metrics[change.name]
        repeatable = self.terms.repeatable or self._policy.tolerance_only
        smallest = self._smallest_collapse(metric.unit)
        moved = Movement(change, tolerance, name in self.terms.guards, smallest, repeatable)
        rule = decide(moved)
        found = metric.comparison = None if moved.signed else comparison(moved, rule.name)
        failed = rule.outcome == "failed" or bool(found and found.failed)
        if found and (moved.gated or moved.guard) and not failed:
            found.anchor = _anchor(moved, metric.value)
        if failed or moved.gated:
            text = explaining.of_movement(rule.name, moved, found) if failed else ""
            if failed and change.pair.before.procedure < self.record.procedure:
                text += (
                    f"\n  the procedure was corrected since the baseline: {self.record.correction}"
                )
            self._answer("baseline", name, rule.name, "failed" if failed else "passed", text)

    def _smallest_collapse(self, unit: str) -> float:
        """The headline's default tolerance, for a guard in the headline's unit."""
        name = self.record.headline or ""
        if name not in self.terms.headlines or self.record.metrics[name].unit != unit or not unit:
            return 0.0
        return absolute(self.terms.headlines[name], self.record.metrics[name].value)

    def _answer(self, kind: str, name: str | None, rule: str, outcome: str, text: str) -> None:
        finding = {"rule": rule, "outcome": outcome, "metric": name, "text": text}
        self._answers[kind, name] = Finding.model_validate(finding)

    def _note(self, *notes: str) -> None:
        self.record.notes += [note for note in notes if note not in self.record.notes]


def comparison(moved: Movement, rule: str | None = None) -> Comparison:
    """A metric's change, with the verdict of the rule that decides it."""
    change, rule = moved.change, rule or decide(moved).name
    # A rule that looks behind the summary fails the case, but cannot call a gain a regression.
    outcome = next(one.outcome for one in RULES if one.name == rule)
    summary = outcome
    if outcome == "failed":
        plain = replace(moved, tolerance=None, guard=False)
        summary = "real" if change.loss > 0 else decide(plain).outcome
    verdict: Verdict = "unchanged"
    if summary == "real":
        verdict = "regressed" if change.loss > 0 else "improved"
    elif summary == "noise":
        verdict = "inconclusive" if change.loss > 0 else "better_inconclusive"
    worst = change.most_worsened()
    return Comparison(
        verdict=verdict,
        rule=rule,
        baseline=change.old.value,
        difference=change.difference,
        interval=change.interval,
        tolerance=moved.collapse_from(change.old.value) if rule == "collapse" else moved.allowed,
        gated=moved.gated or outcome == "failed",
        causes=explaining.causes_of(rule, moved),
        worst=list(worst.values()),
        worst_ids=list(worst),
    )


def _anchor(moved: Movement, value: float | None) -> Anchor | None:
    """What the baseline must remember if it takes in a loss that did not fail."""
    if value is None or moved.change.old.value is None or moved.total_loss <= moved.rounding:
        return None
    start = value - moved.metric.worse_sign * moved.total_loss
    return Anchor(value=float(f"{start:.12g}"), margin=float(f"{moved.margin:.3g}"))


def is_regression(finding: Finding) -> bool:
    """Whether it is a failure against the baseline, which accepting the case would end."""
    return finding.outcome == "failed" and finding.rule in _AGAINST_THE_BASELINE


def explain(key: str, findings: Sequence[Finding], accept_command: str) -> str:
    """Why a case fails, and how to accept the change if that would make it pass."""
    failed = sorted((f for f in findings if f.outcome == "failed"), key=is_regression)
    lines = [f"{key} failed", *(finding.with_rule for finding in failed)]
    if failed and all(map(is_regression, failed)):
        lines.append(f"to accept the change: {accept_command}")
    return "\n".join(lines)


def conclude(
    key: str, record: CaseRecord, findings: Sequence[Finding], ending: Ending, accept_command: str
) -> None:
    """Give a case the worst outcome among how its test ended and what its gates found."""
    rule = decide(ending)
    failed = sorted((f for f in findings if f.outcome == "failed"), key=is_regression)
    answer = {"rule": rule.name, "outcome": rule.outcome}
    end = Finding.model_validate(answer | {"text": explaining.of_ending(rule.name, ending)})
    unsure = [f for f in findings if f.rule in ("noise", "seed_noise")]
    # Among equals the first decides: a gate before the assertion that only repeats it.
    first = max([*failed, *unsure, *findings, end], key=lambda f: severity(f.outcome))
    record.outcome, record.rule, record.reason = first.outcome, first.rule, first.text or None
    record.findings = [finding for finding in findings if finding.outcome != "passed"]
    if first.outcome == "passed":
        record.reason = None
    elif first.rule == "known_miss":
        record.reason = "; ".join(f.text for f in findings if f.outcome == "known_miss")
    elif first in failed:
        record.reason = explain(key, findings, accept_command)
    acceptable = first.rule == "case_gone" or (first in failed and is_regression(first))
    record.accept_command = accept_command if acceptable else None
    if first.rule == "case_gone":
        record.reason = f"{record.reason}\nto accept the change: {accept_command}"


def severity(outcome: Outcome) -> int:
    return _RISING_SEVERITY.index(outcome)
