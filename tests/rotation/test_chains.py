import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.trust.chains import ChainDenied, Chains

tools = st.sampled_from("abc")


def completes(chain, earlier, tool):
    calls = iter(earlier)
    return chain[-1] == tool and all(step in calls for step in chain[:-1])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(tools, min_size=1, max_size=4), max_size=3), st.lists(tools, max_size=12))
def test_a_call_is_refused_exactly_when_it_would_complete_a_chain(denied, calls):
    chains, made = Chains(denied), []
    for tool in calls:
        if any(completes(chain, made, tool) for chain in denied):
            with pytest.raises(ChainDenied):
                chains.check(tool)
        else:
            chains.check(tool)
            chains.record(tool)
            made.append(tool)
