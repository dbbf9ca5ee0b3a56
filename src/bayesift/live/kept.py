"""Decides whether mail that was kept without complaint may be learned as ham.

Some of it may be spam that nobody reported, and a few such lessons do much harm. But if only the
easy good mail is learned, while the hard spam is reported, the model drifts toward junking.
So doubtful mail teaches as far as the user shows that they report missed spam.
"""

from __future__ import annotations

from bayesift.live.lesson import Lesson
from bayesift.live.model import LiveModel
from bayesift.live.scans import stored_extract
from bayesift.model.layer import HAM, Stack
from bayesift.model.recipe import Recipe

_RECENT_LESSONS = 200
# Kept mail may undo this share of what reports have taught. With none of it, a user who never
# rescues had five times as much good mail junked. With all of it, one who reports only half of the
# missed spam lost up to nine points of catch.
_SHARE_UNDONE = 0.75


class KeptMail:
    """Judges the kept mail of one call."""

    def __init__(self, live: LiveModel) -> None:
        self._live = live
        self._allowances: dict[str, float] = {}  # by owner, in steps

    def is_doubted(self, lesson: Lesson) -> bool:
        live, ledger, owner = self._live, self._live.store.ledger, self._live.name(lesson.user)
        if owner not in self._allowances:
            reported, kept = ledger.recent_steps(owner, _RECENT_LESSONS)
            self._allowances[owner] = _SHARE_UNDONE * reported + kept
        may_be_spam: bool = live.read(lesson.user, self._may_be_spam, lesson, owner)
        return may_be_spam and not ledger.find(owner, lesson.identity)

    def _may_be_spam(self, stack: Stack, recipe: Recipe, lesson: Lesson, owner: str) -> bool:
        if min(stack.messages()) < max(1, self._live.settings.min_learned):
            return False
        tokens = recipe.tokenizer.scan(stored_extract(lesson.extract))
        if recipe.method.may_be_missed_spam(tokens, stack, self._allowances[owner] > 0):
            return True
        self._allowances[owner] += recipe.step(tokens, stack, HAM)
        return False
