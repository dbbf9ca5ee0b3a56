"""Puts the review page together."""

from __future__ import annotations

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from bayesift.filter import Filter
from bayesift.frontends.web import history, learned, overview, review, senders, sign_in, trying
from bayesift.frontends.web.endpoints import View, asset, endpoint
from bayesift.frontends.web.guard import Guard
from bayesift.frontends.web.links import redirect
from bayesift.frontends.web.rendering import ASSETS
from bayesift.frontends.web.request import Identify, PageRequest, Site
from bayesift.frontends.web.sessions import Sessions
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.review.mailbox import LoadedMail
from bayesift.review.options import ReviewOptions

_SMALL_FORM = 16 << 10


def create_app(
    spam_filter: Filter,
    identify: Identify,
    mailbox: LoadedMail | None = None,
    by_link_only: bool = False,
) -> Starlette:
    """`identify` gives the caller that a token stands for, or None.

    Review shows `mailbox` if there is one. Sign-ins are kept in the store's folder, so any process
    may answer any request. With `by_link_only`, a sign-in needs a link, and it ends when this
    process does.
    """
    sessions = Sessions(None if by_link_only else spam_filter.folder)
    options = ReviewOptions.read(spam_filter.settings)
    site = Site(spam_filter, options, identify, sessions, mailbox, by_link_only)

    def get(path: str, view: View, is_open: bool = False) -> Route:
        return Route(path, endpoint(site, view, is_open), methods=["GET"])

    def post(path: str, view: View, is_open: bool = False, limit: int = _SMALL_FORM) -> Route:
        return Route(path, endpoint(site, view, is_open, limit), methods=["POST"])

    async def no_such_page(http: Request, error: Exception) -> Response:
        return PageRequest(site, http).problem(404, "no_such_page")

    routes = [
        get("/", _home),
        get("/sign-in", sign_in.by_link, is_open=True),
        post("/sign-in", sign_in.by_form, is_open=True),
        post("/sign-out", sign_in.sign_out, is_open=True),
        get("/try", trying.show),
        post("/try", trying.submit, limit=MAX_MESSAGE),
        get("/review", review.show),
        post("/review", review.submit),
        get("/learned", learned.show_list),
        get("/message", learned.show_message),
        post("/learned", learned.submit),
        get("/history", history.show),
        get("/senders", senders.show),
        post("/senders", senders.submit),
        get("/overview", overview.show),
        *(Route(f"/static/{path.name}", asset(path)) for path in ASSETS.iterdir()),
    ]
    return Starlette(
        routes=[*routes, Mount("/~{key}", routes=routes)],  # `sign_in.py` explains the key
        middleware=[Middleware(Guard, options.hosts)],
        exception_handlers={404: no_such_page},
    )


def _home(request: PageRequest) -> Response:
    return redirect("review" if request.site.mailbox or request.site.options.queue else "try")
