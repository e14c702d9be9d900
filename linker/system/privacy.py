"""Who may read the files that hold patients' text, and where a key may travel."""

import ipaddress
import os
import re
from contextlib import suppress

from linker.errors import InputError

_OWNER_ALONE = "077"


def private_mode(is_folder: bool = False) -> int:
    """The permissions of a new output or correction. LINKER_UMASK widens them."""
    mask = os.environ.get("LINKER_UMASK", "").strip() or _OWNER_ALONE
    if not re.fullmatch("0?0[0-7]{2}", mask):
        raise InputError(f"LINKER_UMASK is {mask[:20]!r}; write 027 to let your group read")
    return (0o777 if is_folder else 0o666) & ~int(mask, 8)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower().removesuffix(".") == "localhost"


def is_this_machine(host: str) -> bool:
    """A client that is given the address on which a server listens for all reaches it here."""
    return is_loopback(host) or host in ("0.0.0.0", "::")


def without_proxy(host: str) -> dict[str, None]:
    """The `mounts` with which httpx reaches this machine directly, whatever `http_proxy` says."""
    in_url = f"[{host}]" if ":" in host else host
    return {f"all://{in_url}": None} if is_this_machine(host) else {}


def check_key_is_protected(variable: str, host: str, is_encrypted: bool) -> None:
    is_allowed = os.environ.get("LINKER_ALLOW_UNENCRYPTED", "").strip() == "1"
    if not (is_encrypted or is_allowed or is_this_machine(host)):
        raise InputError(
            f"{variable} would travel to {host} unencrypted; use TLS, or set "
            "LINKER_ALLOW_UNENCRYPTED=1 if you trust that network"
        )
