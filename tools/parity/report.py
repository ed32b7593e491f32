"""The outcomes of a run, as text and as Markdown."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from tools.parity.verdicts import Finding, Outcome, Verdict


def _with_verdict(outcomes: Sequence[Outcome], verdict: Verdict) -> list[Outcome]:
    return sorted((outcome for outcome in outcomes if outcome.verdict is verdict), key=lambda outcome: outcome.name)


def _is_absent(outcome: Outcome) -> bool:
    """Whether it is missing for a reason that needs no details."""
    return all(re.search("AttributeError|out of scope", finding.cause) for finding in outcome.findings)


def _kinds(outcome: Outcome) -> list[list[Finding]]:
    """Its findings, with those together that differ only in their numbers; the worst come first."""
    kinds: dict[str, list[Finding]] = {}
    for finding in sorted(outcome.findings, key=lambda finding: -finding.verdict.severity):
        kinds.setdefault(re.sub(r"\[[-\d, ]*\]|(?<![a-z\d])-?\d[-+.e\d]*", "", finding.cause), []).append(finding)
    return list(kinds.values())


def _details(outcome: Outcome, verbosity: int) -> Iterator[str]:
    yield f"  {outcome.name}: {len(outcome.findings)} of {outcome.samples} + {outcome.error_inputs} error inputs"
    for kind in _kinds(outcome)[: None if verbosity else 1]:
        for finding in kind if verbosity > 1 else kind[:1]:
            more = f" (and {len(kind) - 1} like it)" if len(kind) > 1 and verbosity < 2 else ""
            yield f"    {finding.verdict.value}: {finding.cause}{more}"
            if verbosity and finding.sample:
                yield f"      on {finding.sample}"


def _totals(outcomes: Sequence[Outcome]) -> str:
    samples, gradients, errors, refused = (
        sum(getattr(outcome, count) for outcome in outcomes)
        for count in ("samples", "gradients", "error_inputs", "refused")
    )
    return (
        f"Ran {samples:,} samples, {gradients:,} of them with gradients, and {errors:,} error inputs. "
        f"PyTorch itself raised on {refused:,} more."
    )


def as_text(outcomes: Sequence[Outcome], verbosity: int) -> str:
    lines, counts = [], []
    for verdict in Verdict:
        group = _with_verdict(outcomes, verdict)
        if group or verdict in (Verdict.MATCHING, Verdict.MISSING, Verdict.WRONG):
            counts.append(f"{len(group)} {verdict.value}")
        if not group:
            continue
        lines.append(f"{verdict.value} ({len(group)})")
        plain = [outcome for outcome in group if not outcome.findings or (_is_absent(outcome) and verbosity < 2)]
        lines += textwrap.wrap(" ".join(o.name for o in plain), 120, initial_indent="  ", subsequent_indent="  ")
        lines += [line for outcome in group if outcome not in plain for line in _details(outcome, verbosity)]
    if verbosity:
        slowest = sorted(outcomes, key=lambda outcome: -outcome.seconds)[:8]
        times = ", ".join(f"{outcome.name} {outcome.seconds:.1f}" for outcome in slowest)
        lines.append(f"seconds: {sum(outcome.seconds for outcome in outcomes):.0f} in all; {times}")
    return "\n".join([*lines, "", _totals(outcomes), f"{len(outcomes)} entries: {', '.join(counts)}"])


def as_markdown(outcomes: Sequence[Outcome]) -> str:
    lines = ["| Verdict | Entries | Which |", "|---|---|---|"]
    for verdict in Verdict:
        group = _with_verdict(outcomes, verdict)
        names = "" if verdict is Verdict.MATCHING else ", ".join(f"`{outcome.name}`" for outcome in group)
        lines.append(f"| {verdict.value} | {len(group)} | {names} |")
    return "\n".join([*lines, "", _totals(outcomes)])
