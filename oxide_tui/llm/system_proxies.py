"""Passing macOS's proxy settings to the model's process as variables.

That process is a fork, and macOS kills a fork that calls its system frameworks. Python asks them for the
proxies only where no variable names one or an exception, so `no_proxy` is always set.
"""

import importlib
import sys

NEVER_PROXIED = {"no_proxy": "localhost,127.0.0.1,::1"}


def proxy_variables() -> dict[str, str]:
    """Look the settings up. Call it in a process that is not a fork."""
    if sys.platform != "darwin":
        return {}
    from urllib.request import getproxies, getproxies_environment

    if getproxies_environment():
        return {}  # the user's own variables come first, and are passed on as they are
    exceptions = importlib.import_module("_scproxy")._get_proxy_settings().get("exceptions") or ()
    # A variable can hold a host or a domain's ending, but no range of addresses or other pattern.
    hosts = [host for each in exceptions if {"*", "/"}.isdisjoint(host := str(each).removeprefix("*"))]
    proxies = {f"{scheme}_proxy": url for scheme, url in getproxies().items()}
    return proxies | {"no_proxy": ",".join((NEVER_PROXIED["no_proxy"], *filter(None, hosts)))}
