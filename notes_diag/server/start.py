"""Run the server that the policy asks for."""

import logging
import warnings

import anyio

from notes_diag.server.app import DiagServer
from notes_diag.tools.workspace import Workspace


def serve(workspace: Workspace) -> None:
    # Libraries quote requests and data in their logs and warnings.
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    if workspace.policy.servers or workspace.policy.closes_some:
        from notes_diag.server.guarded import serve_guarded

        anyio.run(serve_guarded, workspace)
    else:
        DiagServer(workspace).run()
