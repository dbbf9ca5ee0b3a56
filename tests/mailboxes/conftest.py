import pytest

from bayesift import Filter, Message
from bayesift.frontends.cli import main


class Learner:
    """Runs `bayesift learn` on the test's own store."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        found = main(["learn", *map(str, arguments)])
        output = self._capsys.readouterr()
        assert found == status, output.err
        return output.out + output.err

    def labels(self, *items, user=None):
        """Each one's label, with "!" if it counts as a person's."""
        with Filter() as spam_filter:
            ledger, owner = spam_filter._live.store.ledger, spam_filter.internal.owner(user)
            rows = [ledger.find(owner, Message.parse(raw).identity) for raw in items]
        return [row and ("ham", "spam")[row.label] + "!" * row.by_person for row in rows]

    def counts(self, user=None):
        with Filter() as spam_filter:
            status = spam_filter.status(user=user)
        return status.ham, status.spam


@pytest.fixture
def learn(capsys):
    return Learner(capsys)
