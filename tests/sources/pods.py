"""Run pods in the real cluster of .ci/services. bench/sources.py uses this too."""

import json
import shlex
import subprocess
import time
import uuid
from pathlib import Path

from tests.sources.stores import at

VARIABLE = "NOTES_DIAG_TEST_KUBERNETES"
IMAGE = "local.test/busybox:"


def eventually(look, seconds=90):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "the cluster did not get there in time"
        time.sleep(0.2)
    return seen


def container(script, name="app", release=1, **more):
    """In the script, `cue NAME` waits until the test calls `cue`."""
    cue = "cue() { until [ -e /cues/$1 ]; do sleep 0.2; done; }; "
    mounts = [{"name": "cues", "mountPath": "/cues"}]
    image = {"image": f"{IMAGE}{release}", "imagePullPolicy": "Never"}
    return {"name": name, "command": ["/bin/sh", "-c", cue + script], "volumeMounts": mounts, **image, **more}


class Namespace:
    """It has a random name, and `drop` ends what runs in it."""

    def __init__(self, home, folder):
        self.home, self.folder = Path(home), folder
        self.name = f"t{uuid.uuid4().hex[:8]}"
        (folder / "cues").mkdir()
        self.send("create", "namespace", self.name)

    def send(self, *arguments, stdin=None):
        command = [self.home / "bin/kubectl", "--namespace", self.name, *arguments]
        done = subprocess.run(command, input=stdin, env={}, capture_output=True, text=True, check=False)
        assert not done.returncode, done.stderr
        return done.stdout

    def path(self, user=None, server=None):
        """A PATH on which the product finds a kubectl for this cluster, perhaps with another login.

        That kubectl notes its arguments in the file `calls` beside it, and runs in the cluster's network.
        """
        (folder := self.folder / uuid.uuid4().hex[:8]).mkdir()
        config = json.loads((self.home / "kubeconfig").read_text())
        config["users"][0]["user"] = user or config["users"][0]["user"]
        if server:
            config["clusters"][0]["cluster"]["server"] = server
        (folder / "config").write_text(json.dumps(config))
        words = f"{self.home}/bin/kubectl --kubeconfig {shlex.quote(str(folder))}/config"
        (folder / "kubectl").write_text(f'#!/bin/sh\necho "$@" >>{folder}/calls\nexec {words} "$@"\n')
        (folder / "kubectl").chmod(0o755)
        return str(folder)

    def _spec(self, containers, **more):
        volumes = [{"name": "cues", "hostPath": {"path": str(self.folder / "cues")}}]
        placed = {"nodeName": "localhost", "hostNetwork": True, "terminationGracePeriodSeconds": 0}
        return {"containers": containers, "volumes": volumes, **placed, **more}

    def pod(self, name, *containers, metadata=(), **more):
        about = {"name": name, **dict(metadata)}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": about, "spec": self._spec(containers, **more)}

    def deployment(self, name, replicas, *containers):
        template = {"metadata": {"labels": {"app": name}}, "spec": self._spec(containers)}
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}

    def apply(self, *objects):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.send("apply", "--validate=false", "-f", "-", stdin=json.dumps(listed))

    def get(self, kind="pods"):
        listed = json.loads(self.send("get", "--raw", f"/api/v1/namespaces/{self.name}/{kind}"))
        return {each["metadata"]["name"]: each for each in listed["items"]}

    def statuses(self):
        """Of each pod's first container."""
        return {name: pod["status"].get("containerStatuses", [{}])[0] for name, pod in self.get().items()}

    def running(self):
        return [name for name, status in self.statuses().items() if "running" in status.get("state", {})]

    def cue(self, name):
        (self.folder / "cues" / name).touch()

    def log(self, pod, run=0):
        return next(self.home.glob(f"log/pods/{self.name}_{pod}_*/app/{run}.log"))

    def write(self, pod, lines):
        """Add to the file that the kubelet serves, which is how a test chooses times."""
        with self.log(pod).open("a", encoding="utf-8") as log:
            log.writelines(f"{at(seconds):%FT%T.%f}Z stdout F {text}\n" for seconds, text in lines)

    def forget_events(self, pod):
        own = f"involvedObject.name={pod}"
        eventually(lambda: "Started" in self.send("get", "events", "--field-selector", own))
        self.send("delete", "events", "--wait=false", "--field-selector", own)

    def selector(self, name):
        return f"k8s:{self.name}/{name}"

    def drop(self):
        self.send("delete", "deployments,replicasets,pods", "--all", "--wait=false")
