"""Starts the ranks of torch_rank.py in one of several ways, and checks in NCCL's log which transport they used."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

RANK_SCRIPT = str(Path(__file__).with_name("torch_rank.py"))
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
PORT = "29500"  # each way runs in network namespaces of its own
ADDRESSES = "10.0.0.1", "10.0.0.2"


def execute(*command):
    subprocess.run(command, check=True)


@contextlib.contextmanager
def logging_transport(wanted):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(NCCL_DEBUG="INFO", NCCL_DEBUG_FILE=f"{folder}/%h-%p")
        yield
        lines = [line for path in Path(folder).iterdir() for line in path.read_text().splitlines()]
    used = {line.split(" via ")[1].split("/")[0] for line in lines if " via " in line and "Channel" in line}
    assert used == {wanted}, used


def on_one_machine(transport, *parts):
    with logging_transport(transport):
        execute(*TORCHRUN, "--nproc-per-node=gpu", "--master-addr=127.0.0.1", RANK_SCRIPT, *parts)


def over_shared_memory():
    os.environ["NCCL_P2P_DISABLE"] = "1"
    on_one_machine("SHM", "collectives")


def across_namespaces():
    """Each node has its own network, host name and GPU. A pair of virtual interfaces joins them."""
    os.environ["NCCL_SOCKET_IFNAME"] = "wire"
    job = [*TORCHRUN, "--nnodes=2", f"--master-addr={ADDRESSES[0]}", f"--master-port={PORT}"]
    with logging_transport("NET"), contextlib.ExitStack() as stack:
        nodes = []
        for rank, address in enumerate(ADDRESSES):
            steps = f"echo; read go; hostname node{rank}; ip link set lo up; ip address add {address}/24 dev wire{rank}"
            command = ["unshare", "--net", "--uts", "sh", "-ec", f'{steps}; ip link set wire{rank} up; exec "$@"', "sh"]
            command += [*job, f"--node-rank={rank}", f"--local-addr={address}", RANK_SCRIPT, "ddp"]
            variables = os.environ | {"CUDA_VISIBLE_DEVICES": str(rank)}
            node = subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            stack.callback(node.terminate)
            assert node.stdout and node.stdout.readline()
            nodes.append(node)
        ends = [["name", f"wire{rank}", "netns", str(node.pid)] for rank, node in enumerate(nodes)]
        execute("ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1])
        for node in nodes:
            print(file=node.stdin, flush=True)
        assert [node.wait() for node in nodes] == [0, 0]


def with_a_killed_rank():
    """torchrun would end the others itself, so the ranks are started without it."""
    os.environ.update(WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=PORT, TORCH_NCCL_ASYNC_ERROR_HANDLING="0")
    survivor, victim = (
        subprocess.Popen(
            [sys.executable, RANK_SCRIPT, "die"],
            env=os.environ | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    )
    assert victim.wait() == -signal.SIGKILL
    assert b"SURVIVED" in survivor.communicate()[0] and survivor.returncode == 0


WAYS = {
    "peers": lambda: on_one_machine("P2P", "collectives", "captured", "ddp", "fsdp"),
    "shared-memory": over_shared_memory,
    "sockets": across_namespaces,
    "killed": with_a_killed_rank,
}

execute("ip", "link", "set", "lo", "up")
WAYS[sys.argv[1]]()
print("PASS")
