"""Compares what `culprit check` says of a setting with what the framework really does on a GPU.

    VENV/bin/python lab/gpu/settings.py CULPRIT [WORD]

VENV has torch, JAX, CuPy and Numba for CUDA, and cc is on PATH. WORD picks the cases that mention it.
For each case the work is run, `check` is asked, and `explain` reads the log. Then the work is run with the fix.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

GROUP = "import torch, torch.distributed as d; d.init_process_group('%s', store=d.HashStore(), rank=0, world_size=1); "
WORK = {
    "jax": "import jax.numpy as j; x = j.ones(4) + 1; assert x.device.platform == 'gpu', 'it ran on the CPU'",
    "torch": "import torch; torch.ones(4).cuda().sum().item()",
    "nccl": GROUP % "nccl" + "x = torch.ones(4).cuda(); d.all_reduce(x); x.cpu()",
    "gloo": GROUP % "gloo",
    "compile": "import torch; torch.compile(lambda x: x + 1)(torch.ones(4).cuda()).cpu()",
    "cupy": "import cupy; (cupy.ones(4) + 1).get()",
    "numba": "from numba import cuda; cuda.to_device([1.0])",
}

# The slow ones come first. SCRATCH stands for a folder with a sound library that is no plug-in, and one that is cut short.
CASES = [
    ("compile", "TRITON_CACHE_DIR=/dev/null/cache"),
    ("compile", "TORCHINDUCTOR_CACHE_DIR=/proc/cache"),
    ("nccl", "NCCL_SOCKET_IFNAME=ib7"),
    ("nccl", "NCCL_SOCKET_IFNAME==l"),
    ("nccl", "NCCL_SOCKET_IFNAME=ib,lo"),
    ("nccl", "NCCL_SOCKET_IFNAME=^docker"),
    ("nccl", "NCCL_NET_PLUGIN=SCRATCH/cut.so"),
    ("nccl", "NCCL_NET_PLUGIN=SCRATCH/sound.so"),
    ("nccl", "NCCL_NET_PLUGIN=absent"),
    ("nccl", "NCCL_NET_PLUGIN=none"),
    ("nccl", "NCCL_NET=Libfabric"),
    ("nccl", "NCCL_NET=socket"),
    ("gloo", "GLOO_SOCKET_IFNAME=eth7"),
    ("torch", "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb=128"),
    ("torch", "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:true"),
    ("torch", "PYTORCH_CUDA_ALLOC_CONF=expandable_segment:True"),
    ("torch", "PYTORCH_ALLOC_CONF=garbage_collection_threshold:80"),
    ("torch", "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb: 128MB, expandable_segments:True,"),
    ("torch", "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync"),
    ("jax", "JAX_PLATFORMS=cpu"),
    ("jax", "JAX_PLATFORMS=gpu"),
    ("jax", "JAX_PLATFORMS=cuda,"),
    ("jax", "JAX_PLATFORMS=cuda,cpu"),
    ("jax", "JAX_PLATFORM_NAME=cpu"),
    ("jax", "XLA_FLAGS=--xla_gpu_enable_async_all_gather=true --xla_gpu_autotune_level=2"),
    ("jax", "XLA_FLAGS=xla_gpu_autotune_level=2"),
    ("jax", "XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true --xla_gpu_enable_command_buffer="),
    ("cupy", "CUPY_CACHE_DIR=/dev/null/cache"),
    ("cupy", "CUPY_CACHE_DIR=SCRATCH/new/cache"),
    ("numba", "NUMBA_DISABLE_CUDA=1"),
]

# These keep one case from taking the GPU's memory or all the cores from the others.
SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}


def run(command, variables, given=None):
    environment = {**os.environ, **SHARING, **variables}
    environment = {name: value for name, value in environment.items() if value is not None}
    return subprocess.run(command, env=environment, input=given, capture_output=True, text=True, errors="replace")


def judge(culprit, scratch, work, setting):
    name, value = setting.replace("SCRATCH", scratch).split("=", 1)
    program = [sys.executable, "-c", WORK[work]]
    real = run(program, {name: value})
    findings = json.loads(run([culprit, "check", sys.prefix, "--json"], {name: value}).stdout)["findings"]
    found = next((f for f in findings if f["cause"] == "harmful-setting"), None)
    lines = [f"{setting}: status {real.returncode}, check: {found['severity'] if found else 'nothing'}"]
    if real.returncode != 0:
        explained = json.loads(run([culprit, "explain", "--json"], {}, real.stderr).stdout)["findings"]
        lines.append("  explain: " + " ".join(f["cause"] for f in explained))
        lines += ["  log: " + line[:300] for line in real.stderr.strip().splitlines()[-2:]]
    if real.returncode != 0 and found and found["fixes"]:
        fix = found["fixes"][0]
        fixed = run(program, {name: value, **fix.get("env", {})})
        lines.append(f"  fix: {fix['commands']}: status {fixed.returncode}")
    return "\n".join(lines)


def main(culprit, word=""):
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        sound = Path(scratch, "sound.so")
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", sound], input=b"char table[1 << 20] = {1};", check=True)
        Path(scratch, "cut.so").write_bytes(sound.read_bytes()[:8192])
        cases = [case for case in CASES if word in case[1]]
        for report in as_completed(pool.submit(judge, culprit, scratch, *case) for case in cases):
            print(report.result(), flush=True)


main(*sys.argv[1:])
