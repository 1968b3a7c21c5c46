import os

import pytest

from tests.sources.pods import VARIABLE, Namespace
from tests.sources.stores import CLUSTER_VARIABLE, Cluster, Docker, Journal, Podman, has_journal


def _absent(what):
    reason = f"needs {what}; `source .ci/services` provides it"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def journal_tools():
    if not has_journal():
        _absent("journalctl and systemd-journal-remote")


@pytest.fixture(scope="session")
def client_library():
    try:
        import opensearchpy  # noqa: F401
    except ImportError:
        _absent("the opensearch extra")


@pytest.fixture(scope="session")
def cluster_url(client_library):
    return os.environ.get(CLUSTER_VARIABLE) or _absent(f"an OpenSearch at ${CLUSTER_VARIABLE}")


@pytest.fixture(autouse=True, scope="package")
def no_real_credentials():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("USERNAME", "PASSWORD", "TOKEN"):
            patch.delenv(f"OPENSEARCH_{name}", raising=False)
        yield


@pytest.fixture
def journal(journal_tools, tmp_path):
    (tmp_path / "journal").mkdir()
    return Journal(tmp_path / "journal")


@pytest.fixture
def cluster(cluster_url):
    made = Cluster(cluster_url)
    yield made
    made.drop()


@pytest.fixture(params=["docker", "podman"])
def containers(tmp_path, monkeypatch, request):
    """An engine, and after a slash the client that the product uses if it is not the engine's own."""
    yield from _in_use(request.param, tmp_path, monkeypatch)


@pytest.fixture
def docker(tmp_path, monkeypatch):
    yield from _in_use("docker", tmp_path, monkeypatch)


def _in_use(choice, folder, monkeypatch):
    engine, _, client = choice.partition("/")
    made = containers_in(engine, folder)
    for name, value in made.environment(client).items():
        monkeypatch.setenv(name, value)
    yield made
    made.drop()


def containers_in(engine, folder):
    """Not every machine can run a container, so this is no failure even in CI."""
    kind = {"docker": Docker, "podman": Podman}[engine]
    if kind.variable not in os.environ:
        pytest.skip(f"needs the {engine} of `source .ci/services`, which needs root and namespaces")
    return kind(os.environ[kind.variable], folder)


def namespace_in(folder):
    if VARIABLE not in os.environ:
        pytest.skip("needs the Kubernetes of `source .ci/services`, which needs root and namespaces")
    return Namespace(os.environ[VARIABLE], folder)


def only_on(*engines):
    return pytest.mark.parametrize("containers", engines, indirect=True)
