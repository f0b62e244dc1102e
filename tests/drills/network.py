"""Hosts in network namespaces, joined by a bridge and cut off from everything else."""

import subprocess
from contextlib import ExitStack
from uuid import uuid4

from tests.engine.harness import Program

HUB, HUB_ADDRESS, LINK = "hub", "10.77.0.1", "eth0"


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Network(ExitStack):
    """Leaving it kills what it started and deletes the namespaces."""

    def __init__(self):
        super().__init__()
        self._prefix, self._n_hosts = f"binfeat-{uuid4().hex[:6]}-", 0

    def __enter__(self):
        self.add_host(HUB)
        return self

    def add_host(self, host):
        """Gives its address."""
        name, hub = self._prefix + host, self._prefix + HUB
        _ip("netns", "add", name)
        self.callback(_ip, "netns", "delete", name)
        if host == HUB:
            _ip("-n", hub, "link", "add", LINK, "address", "02:00:00:00:00:01", "type", "bridge")
        else:
            _ip("-n", hub, "link", "add", f"to-{host}", "type", "veth", "peer", "name", LINK, "netns", name)
            self.restore(host)
            _ip("-n", hub, "link", "set", f"to-{host}", "up")
        self._n_hosts += 1
        address = f"{HUB_ADDRESS.rpartition('.')[0]}.{self._n_hosts}"
        _ip("-n", name, "address", "add", f"{address}/24", "dev", LINK)
        for link in ("lo", LINK):
            _ip("-n", name, "link", "set", link, "up")
        return address

    def cut(self, host):
        """Its packets vanish, and neither end is told."""
        _ip("-n", self._prefix + HUB, "link", "set", f"to-{host}", "nomaster")

    def restore(self, host):
        _ip("-n", self._prefix + HUB, "link", "set", f"to-{host}", "master", LINK)

    def on(self, host, *command):
        return ["ip", "netns", "exec", self._prefix + host, *map(str, command)]

    def start(self, host, command, log, **environment):
        log.parent.mkdir(exist_ok=True)
        return self.enter_context(Program(self.on(host, *command), log, **environment))

    def output(self, host, *command, **options):
        return subprocess.run(self.on(host, *command), capture_output=True, text=True, **options).stdout
