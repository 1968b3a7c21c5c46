"""What every audit ends with: a decision, and the reasons that led to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self


class Decision(StrEnum):
    """From best to worst."""

    CONNECT_MINIMAL = "connect_minimal"
    ISOLATE = "isolate"
    REJECT = "reject"

    @property
    def rank(self) -> int:
        return list(Decision).index(self)


@dataclass(frozen=True)
class Reason:
    """`why` is the audit's own wording; `evidence` may quote the audited thing."""

    decision: Decision
    why: str
    evidence: tuple[str, ...] = ()


class CannotAudit(Exception):
    """The audit was pointed at nothing that it can judge: a usage error, not a decision."""


@dataclass(kw_only=True)
class Verdict:
    """The part that every report has."""

    decision: Decision = Decision.REJECT
    reasons: list[Reason] = field(default_factory=list)

    def decide(self, reasons: Iterable[Reason], otherwise: str) -> Self:
        """The worst reason decides, and comes first. With no reason, `otherwise` says why all is well."""
        ranked = sorted(reasons, key=lambda reason: -reason.decision.rank)
        self.reasons = ranked or [Reason(Decision.CONNECT_MINIMAL, otherwise)]
        self.decision = self.reasons[0].decision
        return self


def with_evidence(*rows: tuple[Decision, str, Iterable[str]]) -> list[Reason]:
    """A reason for each row that has any evidence."""
    return [Reason(weight, why, once) for weight, why, seen in rows if (once := tuple(dict.fromkeys(seen)))]
