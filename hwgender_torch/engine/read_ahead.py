"""Running many lazy streams on threads, with their items in order and in bounded memory."""

import atexit
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from threading import Condition, Lock, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")

THREAD_NAME = "hwgender-reader"


@dataclass
class _Lane(Generic[Item]):
    """What one stream has produced and the consumer has not yet taken."""

    items: list[Item] = field(default_factory=list)
    ended: bool = False


class ReadAhead(Generic[Item]):
    """Iterate for batches of the streams' items, in order, each of about `batch_weight`.

    Threads pause while `room` is taken up, by what waits and by the batch in use. They do so also
    in the middle of a stream, so a file of a thousand pages costs no more memory than a thousand
    files. An executor cannot do this.
    """

    def __init__(
        self,
        streams: Iterable[Iterator[Item]],
        weigh: Callable[[Item], int],
        batch_weight: int,
        room: int,
        threads: int,
    ) -> None:
        self._streams = iter(streams)
        self._weigh = weigh
        self._batch_weight = batch_weight
        self._most_weight = room
        self._threads = [Thread(None, self._work, THREAD_NAME, daemon=True) for _ in range(threads)]
        self._lanes: deque[_Lane[Item]] = deque()
        self._waiting_weight = self._weight_in_use = 0
        self._all_started = False
        self._stopped = False
        self._error: BaseException | None = None
        self._lock = Lock()
        self._room = Condition(self._lock)
        self._ready = Condition(self._lock)

    def __iter__(self) -> Generator[list[Item], None, None]:
        for thread in self._threads:
            thread.start()
        # Later than this, the threads of a stream that was left unfinished are frozen mid-call.
        atexit.register(self._stop)
        try:
            while self._lanes_remain():
                if batch := self._take():
                    yield batch
                del batch  # Otherwise it stays in memory while the next one fills.
        finally:
            self._stop()
            atexit.unregister(self._stop)

    def _stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._room.notify_all()
        for thread in self._threads:
            thread.join()

    def _lanes_remain(self) -> bool:
        with self._lock:
            return bool(self._lanes) or not self._all_started

    def _batch_is_ready(self) -> bool:
        if self._error or not self._lanes:
            return bool(self._error) or self._all_started
        first = self._lanes[0]
        if not (first.items or first.ended):
            return False
        return self._waiting_weight >= self._batch_weight or (
            self._all_started and all(lane.ended for lane in reversed(self._lanes))
        )

    def _take(self) -> list[Item]:
        batch: list[Item] = []
        with self._lock:
            self._weight_in_use = 0
            self._room.notify_all()
            self._ready.wait_for(self._batch_is_ready)
            if self._error:
                raise self._error
            while self._lanes:
                batch += self._lanes[0].items
                self._lanes[0].items.clear()
                if not self._lanes[0].ended:
                    break
                self._lanes.popleft()
            self._weight_in_use = sum(map(self._weigh, batch))
            self._waiting_weight -= self._weight_in_use
            self._room.notify_all()
        return batch

    def _has_room(self) -> bool:
        return self._stopped or self._waiting_weight + self._weight_in_use < self._most_weight

    def _wake_consumer(self) -> None:
        # Once a batch, not once an item: each waking takes the GIL from the workers.
        if self._batch_is_ready():
            self._ready.notify()

    def _work(self) -> None:
        try:
            while self._run_next_stream():
                pass
        except BaseException as error:
            with self._lock:
                self._error = error
                self._ready.notify()

    def _run_next_stream(self) -> bool:
        lane: _Lane[Item] = _Lane()
        with self._lock:
            self._room.wait_for(self._has_room)
            stream = None if self._stopped else next(self._streams, None)
            if stream is None:
                self._all_started = True
                self._wake_consumer()
                return False
            self._lanes.append(lane)
        for item in stream:
            with self._lock:
                lane.items.append(item)
                self._waiting_weight += self._weigh(item)
                self._wake_consumer()
                # The first lane must go on, or later ones could hold all the room for ever.
                self._room.wait_for(
                    lambda: self._has_room() or (lane is self._lanes[0] and not lane.items)
                )
                if self._stopped:
                    return False
        with self._lock:
            lane.ended = True
            self._wake_consumer()
        return True
