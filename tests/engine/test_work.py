import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from napari_priors.engine.work import working


class Stop(Exception):
    pass


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_nested_maps_keep_their_order(workers):
    with working(workers) as work:
        table = work.map_parts(lambda row, part: part.map(lambda column: row * column, range(7)), range(9))
    assert table == [[row * column for column in range(7)] for row in range(9)]


def test_items_really_run_side_by_side():
    meeting = threading.Barrier(3, timeout=60)
    with working(3) as work:
        assert sorted(work.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


@pytest.mark.parametrize("workers", [1, 3])
def test_progress_rises_to_one_on_the_calling_thread(workers):
    seen = []
    with working(workers, lambda fraction: seen.append((fraction, threading.current_thread()))) as work:
        small, large = work.split(1, 3)
        small.report(1)
        assert seen[-1][0] == 0.25
        large.map_parts(lambda _, part: part.report(0.5), range(20))
    fractions, threads = zip(*seen, strict=True)
    assert list(fractions) == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    assert set(threads) == {threading.current_thread()}


@pytest.mark.parametrize("workers", [1, 3])
def test_an_exception_in_progress_stops_every_thread(workers):
    started = threading.Event()

    def progress(_):
        if started.is_set():
            raise Stop

    def endless(_, part):
        started.set()
        while True:
            part.check()

    before = threading.active_count()
    with pytest.raises(Stop), working(workers, progress) as work:
        work.map_parts(endless, range(50))
    assert threading.active_count() <= before


@pytest.mark.parametrize("failing", range(4))
def test_the_error_of_any_item_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError), working(3) as work:
        work.map(lambda item: work.map(lambda _: 1 / (item - failing), range(3)), range(4))


def test_blas_has_one_thread_during_calls_from_any_thread_and_only_then():
    def counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    def during_a_call():
        with working(1):
            return set(counts())

    before = counts()
    with ThreadPoolExecutor() as other:
        assert during_a_call() == other.submit(during_a_call).result() == {1}
    assert counts() == before


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2"])
def test_bad_worker_counts_are_named(workers):
    with pytest.raises(ValueError, match="workers"), working(workers):
        pass
