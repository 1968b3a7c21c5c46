"""The policy's `deny_chains`: orders of tool calls that one connection may not complete."""

from collections.abc import Iterable, Sequence

from notes_diag.trust.refusal import Refusal


class ChainDenied(Refusal):
    code = "chain_denied"
    gate = "permissions"
    message = (
        "The policy's deny_chains forbids this tool after calls that were already made on this connection. "
        "Tell the person what you wanted to do; they can do it from a new connection."
    )


class Chains:
    """Other calls in between do not break a chain, or one harmless call would get round it."""

    def __init__(self, deny_chains: Iterable[Sequence[str]]) -> None:
        # What is left of each chain, next step last. The final step is never taken off.
        self._left = [list(reversed(chain)) for chain in deny_chains]

    def check(self, tool: str) -> None:
        if [tool] in self._left:
            raise ChainDenied

    def record(self, tool: str) -> None:
        for left in self._left:
            if len(left) > 1 and left[-1] == tool:
                left.pop()
