"""What every audit ends with: a decision, and the reasons that led to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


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


def decide(reasons: Iterable[Reason], otherwise: str) -> tuple[Decision, list[Reason]]:
    """The worst reason decides, and comes first. With no reason, `otherwise` says why all is well."""
    ranked = sorted(reasons, key=lambda reason: -reason.decision.rank)
    ranked = ranked or [Reason(Decision.CONNECT_MINIMAL, otherwise)]
    return ranked[0].decision, ranked
