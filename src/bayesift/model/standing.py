"""What is known of a message's sender, and what that adds to the log odds of its content."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bayesift.model.methods.method import Score

# In log odds. Honest mail shows each of these signs at times, so none junks a message alone.
SIGNS_OF_FORGERY = {
    "failed_authentication": 3.0,
    "lacks_usual_pass": 2.0,
    "claims_colleague": 2.0,
    "borrows_name": 2.0,
}
TRUSTED = ("reply", "correspondent")  # their mail is held at or below the spam cut-off
# Unwanted mail is lifted just past the spam cut-off, so that it is junked and not rejected.
# These are the most that it is lifted. With 15, a sixth of a junked list's posts got through.
UNWANTED = {"junked": 30.0, "reported": 15.0}
_PAST_CUTOFF = 1.0
# The junked messages taught their headers. Headers that still score below this are another's.
_UNLIKE_JUNKED = -3.0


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
    """`senders` works it out. Where the sender may be forged, it has set nothing that protects."""

    is_allowed: bool = False
    is_blocked: bool = False
    is_verified: bool = False  # a trusted server saw the From domain pass
    is_doubted: bool = False  # authentication failed or a usual pass is missing, with no excuse
    past: float = 0.0  # the log odds that the sender's good and junked mail give
    relation: str = ""  # one of TRUSTED or UNWANTED
    forgery: str = ""  # one of SIGNS_OF_FORGERY
    is_mixed: bool = False  # it has sent both good mail and mail that was junked
    may_be_namesake: bool = False  # only the site has junked it, and anybody can write its address

    def weigh(
        self, content: float, score: "Score", ham_cutoff: float, spam_cutoff: float
    ) -> Weighing:
        """Adds the sender's terms to the content's log odds. The cut-offs are log odds too."""
        relation = "" if self.may_be_namesake and score.headers < _UNLIKE_JUNKED else self.relation
        words = score.words + score.background
        # Good mail may well have one bad passage, or be of a kind that is hardly learned.
        is_weak = bool(score.passage or score.background)
        with_past = content + self.past
        if self.is_mixed:
            # Its good mail and its spam have the same headers, so only the words can junk it.
            most_of_headers = 0.0 if is_weak else max(0.0, spam_cutoff + min(words, 0.0))
            with_past = min(with_past, words + most_of_headers + max(self.past, 0.0))
            if words > spam_cutoff:
                with_past = max(with_past, words + self.past)
        if self.past < 0 and words > (spam_cutoff if is_weak else max(0, spam_cutoff + self.past)):
            # A stolen account has its owner's headers and past, so these must not make spam ham.
            with_past = max(with_past, (ham_cutoff + spam_cutoff) / 2)
        if relation in TRUSTED:
            with_past = min(with_past, spam_cutoff)
        elif relation in UNWANTED:
            lifted = min(content + UNWANTED[relation], spam_cutoff + _PAST_CUTOFF)
            with_past = max(with_past, lifted)
        total = with_past + SIGNS_OF_FORGERY.get(self.forgery, 0.0)
        if self.forgery == "claims_colleague":
            # A real colleague's mail can come from outside too, and must not be junked for it.
            total = min(total, max(with_past, spam_cutoff))

        is_against = with_past > content if self.is_mixed else self.past > 0
        name = relation or ("junked" if is_against else "good_past")
        terms = [Term(name, with_past - content), Term(self.forgery, total - with_past)]
        if relation and (total > spam_cutoff) == (relation in UNWANTED):
            rule = relation
        elif self.forgery:
            rule = "forged"
        else:
            has_tipped = any((content > x) != (total > x) for x in (ham_cutoff, spam_cutoff))
            rule = "past" if has_tipped else ""
        return Weighing(total, [term for term in terms if term.weight], rule)

    def alone(self) -> tuple[str, str] | None:
        """The label and the rule for when the content cannot be judged, if the past gives any."""
        if not self.relation:
            return None
        return "ham" if self.relation in TRUSTED else "spam", self.relation


STRANGER = Standing()
