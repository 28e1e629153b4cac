"""One publisher at a time writes to a store, and one that is killed blocks nobody for long."""

import fcntl
import itertools
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from tfci.errors import InfrastructureError
from tfci.release.store import Store

LEASE = 60.0  # A holder that has not renewed its lease for these seconds is taken for dead.
_FOLDER = ".tfci-lock"
_FREE = b"free"

Say = Callable[[str], None]


def locked(store: Store, say: Say) -> AbstractContextManager[Callable[[], None]]:
    """Gives a function to call before each write, which raises if the lock was lost."""
    waiting = f"waiting for another publisher to finish with {store}"
    return (_flock if store.local else _lease)(store / _FOLDER, lambda: say(waiting))


@contextmanager
def _flock(lock: Store, on_wait: Callable[[], None]) -> Iterator[Callable[[], None]]:
    os.makedirs(os.path.dirname(lock.uri), exist_ok=True)
    with open(lock.uri, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield lambda: None


@contextmanager
def _lease(turns: Store, on_wait: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Turns are numbered files. Whoever creates the next holds the lock, and keeps changing it."""
    token = uuid.uuid4().hex
    mine, done = _take_turn(turns, token.encode(), on_wait), threading.Event()

    def renew() -> None:
        for beat in itertools.count():
            if done.wait(LEASE / 6):
                return
            with suppress(InfrastructureError):
                turns.put(str(mine), f"{token} {beat}".encode())

    def require() -> None:
        if _last_turn(turns) != mine:
            raise InfrastructureError(f"another publisher took {turns}.", "Run the job again.")

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        for name in filter(str.isdecimal, turns.names()):
            if int(name) < mine:
                turns.remove(name)
        yield require
    finally:
        done.set()
        renewing.join()
        with suppress(InfrastructureError):  # The lease then runs out.
            turns.put(str(mine), _FREE)


def _take_turn(turns: Store, token: bytes, on_wait: Callable[[], None]) -> int:
    seen, since, waited = None, 0.0, False
    while True:
        last = _last_turn(turns)
        state = (last, turns.read(str(last)) if last else _FREE)
        if state != seen:  # Only this machine's clock is asked, and only for a duration.
            seen, since = state, time.monotonic()
        if state[1] == _FREE or time.monotonic() - since > LEASE:
            turns.claim(str(last + 1), token)
            # A claim whose answer was lost may have succeeded, and a slow one may be out of date.
            if turns.read(str(last + 1)) == token and _last_turn(turns) == last + 1:
                return last + 1
        elif not waited:
            waited = True
            on_wait()
        time.sleep(LEASE / 60)


def _last_turn(turns: Store) -> int:
    return max(map(int, filter(str.isdecimal, turns.names())), default=0)
