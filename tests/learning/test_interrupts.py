import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import bayespao as bp
from bayespao.learning.interrupts import Uninterrupted
from bayespao.learning.stages import Stages
from bayespao.logs.tally import Tally
from tests.learning.streams import HEPATITIS, RATES, draw, essence


@pytest.fixture(autouse=True)
def default_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def press(times):
    survived = []
    with pytest.raises(KeyboardInterrupt), Uninterrupted():
        survived.extend(signal.raise_signal(signal.SIGINT) for _ in range(times))
    return len(survived)


def test_one_ctrl_c_waits_and_a_second_does_not():
    assert [press(times) for times in (1, 2, 3)] == [1, 1, 1]


def test_other_threads_and_a_programs_own_handler_are_left_alone():
    def handler_inside():
        with Uninterrupted():
            return signal.getsignal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(handler_inside).result() is signal.default_int_handler
    signal.signal(signal.SIGINT, print)
    assert handler_inside() is print
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.mark.parametrize(("owner", "method"), [(Stages, "observe"), (Tally, "add")])
@pytest.mark.parametrize("certify", [True, False])
def test_ctrl_c_in_the_bookkeeping_changes_nothing_learned(monkeypatch, owner, method, certify):
    items = draw(RATES, 400)
    calm, harried = (bp.Learner(HEPATITIS, epsilon=0.5, certify=certify) for _ in range(2))
    list(calm.map(items))
    work, interruptions, pressed = getattr(owner, method), 0, []

    def pressing(*arguments):
        if not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        return work(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, method, pressing)
        for item in items:
            pressed.clear()
            try:
                harried(item)
            except KeyboardInterrupt:
                interruptions += 1
    assert interruptions > 20
    assert essence(harried.plan) == essence(calm.plan)
