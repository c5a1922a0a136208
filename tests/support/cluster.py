"""A real Redis Cluster on loopback: three masters with a replica each, TLS only, with ACL users."""

import signal
import subprocess
import time
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from tests.support.acl import documented_rule
from tests.support.redis_server import free_port

PASSWORD = "p@ss/word"
_IN_URL = "p%40ss%2Fword"
_ADMIN_PASSWORD = "admin-secret"
_SLOT_RANGES = [(0, 5460), (5461, 10922), (10923, 16383)]


def make_certificate(folder):
    """Self-signed, so it is its own authority. Returns its file and its key's."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


def wait_until(check, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(redis.RedisError):
            if check():
                return
        time.sleep(0.05)
    raise AssertionError(f"the cluster never got there: {check}")


class Node:
    def __init__(self, server, folder, certificate, key):
        folder.mkdir()
        self.port, self.bus_port = free_port(), free_port()
        self._command = [server, str(folder / "redis.conf")]
        (folder / "redis.conf").write_text(f"""
            bind 127.0.0.1
            port 0
            tls-port {self.port}
            tls-cert-file {certificate}
            tls-key-file {key}
            tls-ca-cert-file {certificate}
            tls-cluster yes
            tls-replication yes
            cluster-enabled yes
            cluster-port {self.bus_port}
            cluster-node-timeout 3000
            cluster-replica-validity-factor 0
            repl-diskless-sync-delay 0
            dir {folder}
            logfile redis.log
            save ""
            appendonly yes
            masteruser admin
            masterauth {_ADMIN_PASSWORD}
            user default off
            user admin on >{_ADMIN_PASSWORD} ~* &* +@all
            user {" ".join(documented_rule(PASSWORD))}
        """)
        tls = f"ssl_ca_certs={certificate}&ssl_certfile={certificate}&ssl_keyfile={key}"
        self.url = f"rediss://turnstream:{_IN_URL}@127.0.0.1:{self.port}?{tls}"
        self.admin = redis.Redis.from_url(
            f"rediss://admin:{_ADMIN_PASSWORD}@127.0.0.1:{self.port}?{tls}",
            protocol=2,
            retry=Retry(NoBackoff(), 1),
        )
        self.start()
        self.id = self.cluster("MYID")

    def start(self):
        self.process = subprocess.Popen(self._command)
        wait_until(self.admin.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def cluster(self, *arguments):
        return self.admin.execute_command("CLUSTER", *arguments)

    def is_master(self):
        return self.admin.info("replication")["role"] == "master"

    def is_settled(self):
        info = self.admin.info("replication")
        linked = info.get("master_link_status") == "up" or "slave0" in info
        return linked and b"cluster_state:ok" in self.cluster("INFO")


class Cluster:
    def __init__(self, server, folder):
        self.certificate, self.key = make_certificate(folder)
        self._server, self._folder, self.nodes = server, folder, []

    def __enter__(self):
        try:
            self._form()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.admin.close()
            node.kill()

    def _form(self):
        for number in range(6):
            folder = self._folder / f"node{number}"
            self.nodes.append(Node(self._server, folder, self.certificate, self.key))
        masters, replicas = self.nodes[:3], self.nodes[3:]
        for epoch, (master, slots) in enumerate(zip(masters, _SLOT_RANGES, strict=True), 1):
            master.cluster("ADDSLOTSRANGE", *slots)
            master.cluster("SET-CONFIG-EPOCH", epoch)
        for node in self.nodes[1:]:
            masters[0].cluster("MEET", "127.0.0.1", node.port, node.bus_port)
        for master, replica in zip(masters, replicas, strict=True):
            wait_until(lambda m=master, r=replica: r.cluster("REPLICATE", m.id))
        self.settle()

    def settle(self):
        """Until every node is linked, and all agree on who holds what."""

        def agreed():
            maps = [sorted(node.cluster("SLOTS")) for node in self.nodes]
            paired = all(len(slots) == 4 for slots in maps[0])
            return paired and all(each == maps[0] for each in maps)

        wait_until(lambda: all(node.is_settled() for node in self.nodes) and agreed())

    def holders(self, key):
        """The master of `key`, and its replica."""
        slot, by_port = key_slot(key.encode()), {node.port: node for node in self.nodes}
        ranges = self.nodes[0].cluster("SLOTS")
        (members,) = [slots[2:] for slots in ranges if slots[0] <= slot <= slots[1]]
        return [by_port[member[1]] for member in members]

    def migrate(self, key):
        """Move the slot of `key` to another master, slowly enough to be caught half-way."""
        slot, (source, _) = key_slot(key.encode()), self.holders(key)
        masters = [node for node in self.nodes if node.is_master()]
        target = next(master for master in masters if master is not source)
        target.cluster("SETSLOT", slot, "IMPORTING", source.id)
        source.cluster("SETSLOT", slot, "MIGRATING", target.id)
        migrate = ("MIGRATE", "127.0.0.1", target.port, "", 0, 10_000)
        moved = 0
        while keys := source.cluster("GETKEYSINSLOT", slot, 1):
            source.admin.execute_command(*migrate, "AUTH2", "admin", _ADMIN_PASSWORD, "KEYS", *keys)
            moved += 1
            time.sleep(0.1)
        for master in dict.fromkeys([target, source, *masters]):
            master.cluster("SETSLOT", slot, "NODE", target.id)
        self.settle()
        assert moved and self.holders(key)[0] is target

    def denials(self):
        """What any node's ACL has refused turnstream since that node started."""
        entries = [entry for node in self.nodes for entry in node.admin.acl_log()]
        return {entry["object"] for entry in entries if entry["reason"] != "auth"}
