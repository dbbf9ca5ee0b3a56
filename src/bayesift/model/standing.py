"""What is known of a message's sender, and what that adds to the log odds of its content."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bayesift.model.methods.method import Score

# All weights are in log odds. Honest mail shows each sign at times, so none junks a message alone.
SIGNS_OF_FORGERY = {
    "failed_authentication": 3.0,
    "lacks_usual_pass": 2.0,
    "claims_colleague": 2.0,
    "borrows_name": 2.0,
}
TRUSTED = ("reply", "correspondent")  # their mail is never junked
# The most that is added to junk unwanted mail. With 15, a sixth of a junked list's posts escaped.
UNWANTED = {"junked": 30.0, "reported": 15.0}
_JUST_JUNKED = 1.0  # it ends only so far above the spam cut-off, so that no server rejects it
_GOOD_HEADERS = -3.0  # headers that score below this are clearly those of good mail
# `benchmarks/known_senders.py` measures these two. Using the words alone, adding a share of the
# headers, and adding the background's likeness to spam were tried too, and each did worse.
_BODY_TO_JUNK = 0.5  # a sender of both good mail and spam is junked only for a body above this
_CHANCE_PASSAGE = 3.0  # good mail too can have one bad passage, so that counts this much less


class Term(NamedTuple):
    """`weight` is in log odds, toward spam if positive. The wording is the text `term_NAME`."""

    name: str
    weight: float


class Weighing(NamedTuple):
    """`log_odds` is the content's plus all terms. `rule` is empty if the content decided."""

    log_odds: float
    terms: list[Term]
    rule: str


class Standing(NamedTuple):
    """What `senders` found out. If the sender may be forged, nothing that protects is set."""

    is_allowed: bool = False
    is_blocked: bool = False
    is_verified: bool = False  # a trusted server saw the From domain pass authentication
    is_doubted: bool = False  # authentication failed, or the sender's usual pass is missing
    past: float = 0.0  # the log odds that the sender's good and junked mail give
    relation: str = ""  # one of TRUSTED or UNWANTED
    forgery: str = ""  # one of SIGNS_OF_FORGERY
    may_be_honest: bool = False  # real mail of its kind often shows that sign
    is_mixed: bool = False  # it has sent both good mail and spam, as a stolen account has
    may_be_namesake: bool = False  # the site junked this address, but spam may have borrowed it
    is_true_bounce: bool = False  # a server that had the user's message has sent it back

    def weigh(
        self, content: float, score: "Score", ham_cutoff: float, spam_cutoff: float
    ) -> Weighing:
        """Adds the sender's terms to the content's log odds. The cut-offs are log odds too."""
        relation = "" if self.may_be_namesake and score.headers < _GOOD_HEADERS else self.relation
        with_past = self._near_body(content + self.past, score, ham_cutoff, spam_cutoff)
        if relation in TRUSTED:
            with_past = min(with_past, ham_cutoff if self.is_true_bounce else spam_cutoff)
        elif relation in UNWANTED:
            lifted = min(content + UNWANTED[relation], spam_cutoff + _JUST_JUNKED)
            with_past = max(with_past, lifted)

        total = with_past + SIGNS_OF_FORGERY.get(self.forgery, 0.0)
        if self.may_be_honest:  # the sign makes it unsure at worst
            total = min(total, max(with_past, spam_cutoff))

        is_against = with_past > content if self.is_mixed else self.past > 0
        name = relation or ("junked" if is_against else "good_past")
        terms = [Term(name, with_past - content), Term(self.forgery, total - with_past)]
        if relation and (total > spam_cutoff) == (relation in UNWANTED):
            rule = relation
        elif self.forgery:
            rule = "forged"
        else:
            low, high = sorted((content, total))
            rule = "past" if low <= ham_cutoff < high or low <= spam_cutoff < high else ""
        return Weighing(total, [term for term in terms if term.weight], rule)

    def _near_body(
        self, log_odds: float, score: "Score", ham_cutoff: float, spam_cutoff: float
    ) -> float:
        """Spam from a known sender has that sender's headers, so only its body can tell."""
        body = score.words + score.facts_of_body
        if self.is_mixed:
            # It is junked only if its body leans toward spam, and good headers cannot save it.
            sure = body + score.background - _CHANCE_PASSAGE * bool(score.passage)
            most, least = spam_cutoff + 2 * (sure - _BODY_TO_JUNK), sure + min(self.past, 0.0)
            log_odds = max(min(log_odds, most), least)
        # A body like spam's makes it at least unsure. The more the past earns, the less that takes.
        if self.past < 0 and body > max(0.0, spam_cutoff + self.past):
            return max(log_odds, (ham_cutoff + spam_cutoff) / 2)
        return log_odds

    def alone(self) -> tuple[str, str] | None:
        """The label and the rule for when the content cannot be judged, if the past gives any."""
        if not self.relation:
            return None
        return "ham" if self.relation in TRUSTED else "spam", self.relation


STRANGER = Standing()
