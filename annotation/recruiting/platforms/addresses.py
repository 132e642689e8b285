import ipaddress
import os
from urllib.parse import urlsplit


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def marketplace_url() -> str:
    """The rehearsal marketplace's address. Blank unless it stands in for the platforms, as it does under `demo`."""
    return setting("STUDYAPP_MARKETPLACE_URL").rstrip("/")


def origin(url: str) -> str:
    """A URL's scheme and host. Blank if it is not a web address."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc.lower()}" if parts.scheme in ("http", "https") and parts.netloc else ""


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def answers(address: str) -> bool:
    """Whether a studyapp server answers at this address, as seen from this machine."""
    import requests  # Serving a participant imports this module, and needs no HTTP client.

    try:
        return requests.get(f"{address}/healthz", timeout=4, allow_redirects=False).text.strip() == "ok"
    except requests.RequestException:
        return False
