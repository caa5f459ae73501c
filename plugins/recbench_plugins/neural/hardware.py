"""Where torch computes, and in which type."""

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quickest_type(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies it, which is then up to four times as fast as float32."""
    from llvmlite.binding import get_host_cpu_features

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = get_host_cpu_features().get("avx512bf16", False)
    return torch.bfloat16 if native else torch.float32
