"""Runs a module with every connection off this machine blocked and reported.

python -m tests.server.offline MODULE ARGUMENT...
"""

import runpy
import sys

REPORT = "TRIED TO LEAVE THIS MACHINE"
COMMAND = [sys.executable, "-m", "tests.server.offline"]
_HERE = (None, "127.0.0.1", "::1", "localhost")


def _block(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event == "http.client.connect":  # a proxy on this machine would pass it on
        host = f"http://{arguments[1]}"
    else:
        return
    if host not in _HERE:
        print(REPORT, host, flush=True)
        raise OSError(REPORT)


if __name__ == "__main__":
    sys.addaudithook(_block)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
