"""Holding back Ctrl-C while the books are half written."""

import signal
import threading


class Uninterrupted:
    """A block after which a Ctrl-C takes effect, rather than inside it. A second one does not wait.

    Only the main thread is ever interrupted, and a program's own handler is left alone.
    """

    __slots__ = ("_holding", "_pressed")

    def __enter__(self) -> None:
        self._pressed = False
        self._holding = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._holding:
            signal.signal(signal.SIGINT, self._hold)

    def _hold(self, *_: object) -> None:
        if self._pressed:
            self._pressed = False
            signal.signal(signal.SIGINT, signal.default_int_handler)
            raise KeyboardInterrupt
        self._pressed = True

    def __exit__(self, *_: object) -> None:
        if self._holding:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._pressed:
            raise KeyboardInterrupt
