"""Every way a call to a connected server's tool fails in this server's own words."""

from notes_diag.trust.refusal import Refusal


class Withheld(Refusal):
    """Why a listed tool is not on offer. `notes-diag status` and stderr give the same words."""

    gate = "allowlist"


class Missing(Withheld):
    code = "server_missing"
    message = (
        "The connected server could not be started: its command was not found, or cannot be run. "
        "The operator can check it with `notes-diag status`."
    )


class Starting(Withheld):
    code = "server_starting"
    message = "The connected server is slow to start, and is not ready yet. Nothing was sent; try again soon."


class NeverReady(Withheld):
    code = "server_start_timeout"
    message = "The connected server did not finish starting in time, and was stopped."


class ExitedAtStart(Withheld):
    code = "server_exited"
    message = (
        "The connected server exited as it started, with either handshake. Run its command by hand to see "
        "why. Here it runs in the policy's folder, with only the variables that its `env` names."
    )


class Exited(Withheld):
    code = "server_exited"
    message = (
        "The connected server has crashed or exited, and is withheld until notes-diag is restarted. "
        "A call that was under way may have taken effect."
    )


class Flooded(Withheld):
    code = "server_flooded"
    message = (
        "The connected server wrote too much output, and is withheld until notes-diag is restarted. "
        "A call that was under way may have taken effect."
    )


class NotMcp(Withheld):
    code = "server_protocol"
    message = "The connected server did not answer the handshake or list its tools as MCP requires."


class Changed(Withheld):
    code = "server_changed"
    message = (
        "The connected server's tool list differs from its pin in the policy, so the server is withheld. "
        "The operator must review it with `notes-diag audit server`, and pin it again."
    )


class NoSuchTool(Withheld):
    code = "server_lacks_tool"
    message = "The policy lists this tool, but the connected server has none of that name."


class NameClash(Withheld):
    code = "tool_name_clash"
    message = (
        "Two tools would have this name, so no connected one is offered under it. "
        "The operator can rename the server in the policy."
    )


class UnusableSchema(Refusal):
    code = "server_bad_schema"
    gate = "schema"
    message = "The connected tool's input schema cannot be evaluated, so nothing was sent."


class TooLarge(Refusal):
    code = "invalid_arguments"
    gate = "schema"
    message = "The arguments are larger than 1 MiB. Nothing was sent."


class OutsideOnly(Refusal):
    code = "argument_not_allowed"
    gate = "permissions"
    message = (
        "The policy's `only` bounds this argument, and it is missing or outside those bounds. "
        "Nothing was sent, and no approval can change that."
    )


class OwnFile(Refusal):
    code = "protected_path"
    gate = "permissions"
    message = "An argument leads to notes-diag's own policy or state folder. Nothing was sent."


class NeedsGrant(Refusal):
    code = "needs_grant"
    gate = "permissions"
    message = "This tool, or what it names, is closed until a person runs `notes-diag grant read`."


class NoOpenLog(Refusal):
    code = "no_such_file"
    message = (
        "`file` selects no log that is open. Call log_list for the names. The policy keeps some logs "
        "closed until a person runs `notes-diag grant read`."
    )


class NoOpenNote(Refusal):
    code = "no_such_note"
    message = (
        "No note of that name is open. note_list gives the names. The policy may keep some notes "
        "closed until a person runs `notes-diag grant read`."
    )


class GrantEnded(Refusal):
    code = "grant_ended"
    gate = "permissions"
    message = "A grant that this answer or its cursor rests on has ended. Call again without a cursor."


class AlteredText(Refusal):
    code = "altered_text"
    gate = "permissions"
    message = (
        "The arguments hold text from this server that was changed on its way to you: masked as ***, "
        "escaped, not decodable, or followed by structured content. Sending it back would destroy the "
        'original, so nothing was sent. Edit only other lines. For source code, the operator can set "mask": '
        "false for the server."
    )


class CutShort(AlteredText):
    message = (
        "The arguments hold text from this server of which you have read only a part. Sending it back "
        "would lose the rest, so nothing was sent. Follow that result's cursor to its end first."
    )


class LabelNotKept(Refusal):
    code = "state_unusable"
    gate = "permissions"
    message = (
        "A label must follow this data to the server, and cannot be recorded: the state folder is "
        "read-only, unreadable or on a full disk. Nothing was sent."
    )


class SinkForbidden(Refusal):
    code = "sink_forbidden"
    gate = "permissions"
    message = (
        "Something that was read on this connection has a label that keeps it from this tool's sink. "
        "Nothing was sent, and no approval can change that. Tell the person what you wanted to send."
    )


class NotApproved(Refusal):
    code = "not_approved"
    gate = "approval"
    message = (
        "No person approved this call, so nothing was sent. If they said no, stop here. If they saw no "
        "question, ask them to run `notes-diag approve APPROVAL_ID` in a terminal, then call this tool again "
        "with the same arguments."
    )


class TooLongForHost(NotApproved):
    code = "too_long_to_approve"
    message = (
        "The arguments are too long to show in full in a question (4,000 characters), so nothing was sent. "
        "Shorten them, or ask the person to run `notes-diag approve APPROVAL_ID` in a terminal, then call "
        "this tool again with the same arguments."
    )


class TooLongToShow(Refusal):
    code = "too_long_to_approve"
    gate = "approval"
    message = (
        "The arguments are too long to show to a person in full, so nothing was sent. "
        "Shorten them to 4,000 characters."
    )


class QuestionExpired(Refusal):
    code = "approval_expired"
    gate = "approval"
    message = "The question was not answered in ten minutes, or has been withdrawn. Nothing was sent."


class NoState(Refusal):
    code = "state_unusable"
    gate = "approval"
    message = (
        "The call is not approved, and nothing was sent. It cannot be kept for `notes-diag approve`: the "
        "state folder is read-only, unreadable or on a full disk."
    )


class TimedOut(Refusal):
    code = "server_timeout"
    message = (
        "The connected server did not answer in time, and was told to cancel. The call may still have "
        "taken effect. The operator can raise the server's `timeout` in the policy."
    )


class Unresponsive(Refusal):
    code = "server_timeout"
    message = "The connected server did not list its tools in time, so nothing was sent."


class BadAnswer(Refusal):
    code = "server_protocol"
    message = "The connected server's answer is not a tool result. The call may have taken effect."


class AsksQuestions(Refusal):
    code = "server_asks"
    message = "The connected tool asked for more input. A connected server's questions are not passed on."


class NotText(Refusal):
    code = "server_not_text"
    message = "The connected tool ran, but returned only images, audio or links. Only text is passed on."
