import random
import subprocess
import sys
import threading

import pytest

from hwgender_torch.engine.read_ahead import ReadAhead


@pytest.mark.parametrize("seed", range(20))
def test_items_keep_their_order_and_their_weight_is_bounded(seed):
    rng = random.Random(seed)
    threads, batch_weight, heaviest = rng.randint(1, 6), rng.randint(1, 60), rng.randint(1, 40)
    streams = [
        [(file, rng.randint(1, heaviest)) for _ in range(rng.choice([0, 1, 1, 1, 80]))]
        for file in range(rng.randint(0, 40))
    ]
    made, taken = [], []

    def produce(items):
        for item in items:
            made.append(item[1])
            yield item

    room = rng.choice([1, 3]) * batch_weight
    for batch in ReadAhead(map(produce, streams), lambda own: own[1], batch_weight, room, threads):
        taken += batch
        ahead = sum(made) - sum(weight for _, weight in taken)
        assert ahead <= room + 2 * threads * heaviest
    assert taken == [item for stream in streams for item in stream]


def test_an_error_in_a_stream_reaches_the_consumer():
    streams = ((1 // number for _ in "x") for number in (1, 0))
    with pytest.raises(ZeroDivisionError):
        list(ReadAhead(streams, abs, 10, 10, 1))


def test_leaving_early_ends_the_threads():
    before = set(threading.enumerate())
    batches = iter(ReadAhead((iter(lambda: 1, 0) for _ in range(9)), abs, 10, 20, 3))
    assert set(next(batches)) == {1}
    batches.close()
    assert set(threading.enumerate()) <= before


def test_a_stream_left_unfinished_ends_before_python_does():
    script = """
import atexit, threading
atexit.register(lambda: print(threading.active_count()))
from hwgender_torch.engine.read_ahead import ReadAhead
batches = iter(ReadAhead((iter(lambda: 1, 0) for _ in range(9)), abs, 10, 20, 3))
next(batches)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"1"
