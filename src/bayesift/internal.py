"""What bayesift's own front ends need beyond the documented methods of `Filter`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bayesift.ledger.rows import Outcome, Progress
from bayesift.live.model import LiveModel
from bayesift.live.policy import SMALL_STORE
from bayesift.mail.message import Item, as_extract
from bayesift.model.layer import LABELS
from bayesift.model.verdict import Verdict

if TYPE_CHECKING:
    from bayesift.credentials import TokenBook
    from bayesift.inputs.mailboxes.files import Piece
    from bayesift.inputs.parallel.workers import Batch
    from bayesift.live.lesson import Lesson, Preparer
    from bayesift.review.recorder import Recorder
    from bayesift.review.views import Review

# The `inline_refit_limit` of a server, whose clients should never notice a refit.
SERVER_REFIT_LIMIT = SMALL_STORE


class Internal:
    """`Filter.internal`. Any release may change it."""

    def __init__(self, live: LiveModel) -> None:
        self._live = live
        self.is_shared = live.store.is_shared  # whether other machines may use the store too

    def owner(self, user: str | None) -> str:
        """The name that a user's rows are kept under."""
        return self._live.name(user)

    def load(self) -> None:
        """Reads the whole model now, so that a server's first checks need not wait for it."""
        self._live.load(None)

    def fit_on(self, jobs: int | None) -> None:
        """Lets workers help a large fit, if `jobs` is over 1. None means one job for each core."""
        from bayesift.inputs.parallel.workers import cores

        self._live.refitter.jobs = jobs or cores()

    def check(
        self, item: Item, *, user: str | None = None, recipients: Sequence[str] = (), wait: bool
    ) -> Verdict:
        """Without `wait`, it raises `WouldWait` where slow work has to come first."""
        return self._live.check(as_extract(item), user, recipients, wait)

    def check_pieces(
        self,
        pieces: Iterable[Piece],
        *,
        user: str | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
    ) -> Iterator[Batch[Verdict]]:
        """Reads and judges files on `jobs` processes, or on the Dask scheduler at `cluster`."""
        from bayesift.live.checking import check_pieces

        return check_pieces(self._live, pieces, user, jobs, cluster)

    def preparer(self, *, user: str | None = None, by_person: bool = True) -> Preparer:
        """What makes lessons for `learn_lessons`, in any thread or process."""
        return self._live.preparer(user, by_person)

    def learn_lessons(
        self, lessons: Iterable[Lesson], *, progress: Progress | None = None
    ) -> list[Outcome]:
        """Learns any number of lessons, of any users, and says what became of each."""
        from bayesift.live.learning import learn

        return learn(self._live, lessons, progress)

    def label_of(self, identity: bytes, *, user: str | None = None) -> str | None:
        """The label that a message is learned with, if it is."""
        row = self._live.store.ledger.find(self._live.owner(user), identity)
        return LABELS[row.label] if row else None

    def forget_identities(self, identities: Iterable[bytes], *, user: str | None = None) -> int:
        """Unlearns by `Message.identity` or `Lesson.identity`. Returns how many were learned."""
        from bayesift.live.forgetting import forget

        return forget(self._live, user, list(identities))

    def tokens(self) -> TokenBook:
        """The daemon's tokens."""
        from bayesift.credentials import TokenBook

        return TokenBook(self._live.store.folder, self.owner)

    def review(self, *, user: str | None = None) -> Review:
        """The views of the review page."""
        from bayesift.review.views import Review

        return Review(self._live, user)

    def recorder(self) -> Recorder:
        """What keeps the history, the tallies and the review queue of the verdicts given to it."""
        from bayesift.review.recorder import Recorder

        return Recorder(self._live)
