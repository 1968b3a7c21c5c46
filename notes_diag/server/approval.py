"""The fourth gate: a person's yes to one plan, asked for through the host or given in a terminal."""

import time
from typing import Any

import anyio
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import is_version_at_least
from pydantic import ValidationError

from notes_diag.rotation.plan import Plan
from notes_diag.rotation.refusals import ExpiredPlan, NotApproved

# From this revision on, a server cannot send requests: it returns its question, and is called again.
_ASKS_BY_RESULT = "2026-07-28"
_KEY = "approve"
_FORM = {
    "type": "object",
    "properties": {_KEY: {"type": "boolean", "title": "Make these changes", "default": False}},
    "required": [_KEY],
}


def _can_ask(context: Context[Any, Any]) -> bool:
    offer = context.client_capabilities.elicitation if context.client_capabilities else None
    return offer is not None and (offer.form is not None or offer.url is None)  # a bare {} means forms


async def _ask_now(context: Context[Any, Any], plan: Plan, question: str) -> object:
    try:
        with anyio.fail_after(plan.expires - time.time()):
            return await context.session.elicit_form(question, _FORM, related_request_id=context.request_id)
    except TimeoutError:
        raise ExpiredPlan from None
    except (MCPError, ValidationError):
        raise NotApproved from None


async def ask(context: Context[Any, Any], plan: Plan, question: str) -> InputRequiredResult | None:
    """None once the person has said yes; a question for the host to put; or a refusal."""
    if not _can_ask(context):
        raise NotApproved
    answer: object
    if not is_version_at_least(context.protocol_version or "", _ASKS_BY_RESULT):
        answer = await _ask_now(context, plan, question)
    elif context.request_state == plan.id:  # the SDK seals the state, so this question was really asked
        answer = (context.input_responses or {}).get(_KEY)
    else:
        request = ElicitRequest(params=ElicitRequestFormParams(message=question, requested_schema=_FORM))
        return InputRequiredResult(input_requests={_KEY: request}, request_state=plan.id)
    accepted = answer.content if isinstance(answer, ElicitResult) and answer.action == "accept" else None
    if (accepted or {}).get(_KEY) is not True:
        raise NotApproved
    return None
