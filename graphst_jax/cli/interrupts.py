"""Ctrl-C ends a command with one line, whatever it was doing."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_STATUS = 130
_GRACE_SECONDS = 1.5
_MESSAGE = "Interrupted. The same command resumes.\n"


@contextlib.contextmanager
def clean_interrupts() -> Iterator[None]:
    """Imports and libraries may swallow a KeyboardInterrupt, or raise another error in its place.

    So any end after Ctrl-C counts as the interrupt, and a process that carries on is stopped.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    deadline = threading.Timer(_GRACE_SECONDS, _stop)
    deadline.daemon = True

    def interrupt(*_: Any) -> None:
        if deadline.ident is None:
            sys.unraisablehook = lambda _: None
            deadline.start()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if deadline.ident is not None:
            _stop()
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _stop() -> None:
    """At once: a half-imported library cannot be shut down, and results are written atomically."""
    os.write(2, _MESSAGE.encode())
    os._exit(_STATUS)
