"""Choosing devices, and telling lack of memory from a device's other failures."""

import ctypes
import logging
import os

import torch

from linker.errors import ModelError, brief

log = logging.getLogger(__name__)

# cuBLAS and cuDNN report lack of memory as plain errors, cuBLAS also when it cannot even start.
_NO_MEMORY = ("out of memory", "allocate memory", "ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED")
_CUDA_DRIVER = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
_FIRST_DRIVERS = {12: 525, 13: 580}
_DEVICE_FAILURES = ("CUDA", "CUBLAS", "CUDNN", "cuDNN", "MPS")

# A forked child lacks the threads of its parent's OpenMP pool, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def best_devices() -> list[torch.device]:
    """Those in LINKER_DEVICE; else every GPU that works; else MPS; else the CPU."""
    if named := os.environ.get("LINKER_DEVICE"):
        try:
            return [_working_device(name.strip()) for name in named.split(",")]
        except (RuntimeError, AssertionError) as error:
            raise ModelError(
                f"LINKER_DEVICE={named} cannot be used: {brief(error)}; try cpu or cuda:0"
            ) from error
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not gpus:
        _warn_of_an_old_driver()
    names = [f"cuda:{number}" for number in range(gpus)]
    if not names and torch.backends.mps.is_available():
        names = ["mps"]
    devices = []
    for name in names:
        try:
            devices.append(_working_device(name))
        except (RuntimeError, AssertionError) as error:
            log.warning(
                "not using %s: %s; free its memory, or install a build of torch that supports it",
                name,
                brief(error),
            )
    return devices or [torch.device("cpu")]


def is_out_of_memory(error: RuntimeError, device: torch.device) -> bool:
    """Raises `ModelError` if the device has failed in another way."""
    if isinstance(error, torch.OutOfMemoryError) or any(s in str(error) for s in _NO_MEMORY):
        return True
    if any(sign in str(error) for sign in _DEVICE_FAILURES):
        raise ModelError(
            f"{device} failed: {brief(error)}; check its driver and the build of torch, or set "
            "LINKER_DEVICE=cpu"
        ) from error
    return False


def out_of_memory(device: torch.device, doing: str) -> ModelError:
    return ModelError(
        f"out of memory on {device} {doing}; free memory there, or choose another device with "
        "LINKER_DEVICE"
    )


def precision_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _warn_of_an_old_driver() -> None:
    """With a driver that is too old for it, torch reports no GPU at all."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL(_CUDA_DRIVER).cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return
    supported = version.value // 1000
    needed = int((torch.version.cuda or "0").split(".")[0])
    if 0 < supported < needed:
        log.warning(
            "not using the GPU: its driver supports CUDA %d, and this torch is built for CUDA %d; "
            "update the driver%s, or install a build of torch for CUDA %d",
            supported,
            needed,
            f" to {_FIRST_DRIVERS[needed]} or later" if needed in _FIRST_DRIVERS else "",
            supported,
        )


def _working_device(name: str) -> torch.device:
    """Torch may list a card that its build has no code for, which shows only in a calculation."""
    ones = torch.ones(8, 8, device=name)
    if ones.is_cuda:
        # cuDNN plans its attention for up to half a second for each new size of batch.
        torch.backends.cuda.enable_cudnn_sdp(False)
    (ones @ ones).sum().item()
    return ones.device
