"""The answers to a phone's requests. Every path begins with the pairing code."""

import asyncio
import base64
import hashlib
import html
import re
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib.resources import files
from string import Template
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hearaid.live.phone.admission import NEW_CODE, Allowance, Pairing, Refusal
from hearaid.live.phone.messages import QUIETEST_DB, Desk, Message, Paired, Wish
from hearaid.live.phone.stream import LAST_FRAME, Offer, Stream

Model = TypeVar("Model", bound=BaseModel)

COOKIE = "__Host-hearaid"
_COOKIE_SECONDS = 7 * 86400
_MOST_JSON = 512
_BODY_SECONDS = 5
_WISH_SECONDS = 5
"""After this the page has given a request up. Only its wish for silence still counts."""
ENDINGS = {
    "removed": f"This phone was removed on the computer\nYou can use it again. {NEW_CODE}",
    "quit": f"hearaid was closed on the computer\nTo go on, open hearaid again. {NEW_CODE}",
    "failed": "The computer cannot use this phone\nA message on the computer says why, and what to do.",
}
_PAGE = files("hearaid.live.phone") / "page"
# A browser that is refused cannot fetch the style sheet, so its page holds a copy.
_STYLE = (_PAGE / "page.css").read_text("utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_REFUSAL = Template((_PAGE / "refusal.html").read_text("utf-8"))
_FILES = {
    "": ("index.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    **{
        name: (name, "text/javascript") for name in ("page.js", "microphone.js", "remote.js", "sender.js", "worklet.js")
    },
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        f"default-src 'self'; style-src 'self' 'sha256-{_STYLE_HASH}'; img-src data:; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Server": "hearaid",
    "X-Content-Type-Options": "nosniff",
}


class _Controls(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    volume_db: float | None = Field(None, ge=QUIETEST_DB)
    strength: float | None = Field(None, ge=0, le=1)
    mute: bool | None = None
    seen: float | None = None
    """The `now` of the last answer that the page had."""


class Site:
    def __init__(self, pairing: Pairing, tell: Callable[[Message], None]) -> None:
        self.desk = Desk()
        self.dismissed = False
        """Whether the phone has been told of the ending."""
        self._pairing, self._tell = pairing, tell
        self._began = time.monotonic()
        self._stream: Stream | None = None
        self._files = {path: ((_PAGE / name).read_bytes(), kind) for path, (name, kind) in _FILES.items()}
        # Apart, so that no stranger can use up what the phone needs.
        self._strangers, self._requests = Allowance(5, 30), Allowance(150, 300)
        self._starts, self._wishes = Allowance(0.5, 10), Allowance(20, 40)
        self._seconds = Allowance(1.5, 6)

    async def answer(self, request: web.BaseRequest, admitted: Callable[[], None]) -> web.Response:
        """`admitted` is called if the request comes from the phone, or from one that may still pair."""
        try:
            code, _, name = request.path.removeprefix("/").partition("/")
            known = self._admit(request, code, name)
            admitted()
            response = await self._route(request, code, name, known)
        except Refusal as refusal:
            response = web.Response(status=refusal.status, text=str(refusal))
            if request.method == "GET":
                title, _, step = html.escape(str(refusal)).partition("\n")
                response.text = _REFUSAL.substitute(style=_STYLE, title=title, step=step)
                response.content_type = "text/html"
            response.force_close()
        response.headers.update(_HEADERS)
        return response

    def _admit(self, request: web.BaseRequest, code: str, name: str) -> bool:
        known = self._pairing.knows(request.cookies.get(COOKIE, ""))
        try:
            if not known:
                self._pairing.check(code)
                if name != "pair" and name not in _FILES:
                    raise Refusal(403, f"This phone has not been added\nAllow cookies in the browser. {NEW_CODE}")
        except Refusal:
            self._strangers.spend()
            raise
        if self.desk.state in ENDINGS:
            self.dismissed = True
            raise Refusal(403, ENDINGS[self.desk.state])
        self._requests.spend()
        return known

    async def _route(self, request: web.BaseRequest, code: str, name: str, known: bool) -> web.Response:
        if request.method == "GET" and request.path.count("/") == 1:
            return web.Response(status=302, headers={"Location": f"/{self._pairing.code}/"})
        if request.method == "GET" and name in self._files:
            body, kind = self._files[name]
            return web.Response(body=body, content_type=kind, charset="utf-8")
        if request.method != "POST" or name not in ("pair", "start", "sound", "controls"):
            raise Refusal(404, f"There is no such page\n{NEW_CODE}")
        if name == "sound":
            await self._sound(request)
            return web.Response(status=204)
        if name == "start":
            self._starts.spend()
            offer = await _read_json(request, Offer)
            self._stream = Stream(self._stream.number + 1 if self._stream else 1, offer)
            return web.json_response({"stream": self._stream.number})
        controls = await _read_json(request, _Controls)
        response = web.json_response(asdict(self.desk) | {"now": (now := time.monotonic() - self._began)})
        if name == "controls":
            late = controls.seen is not None and now - controls.seen > _WISH_SECONDS
            for key, value in controls.model_dump(exclude_none=True, exclude={"seen"}).items():
                if late and value is not True:
                    continue
                self._wishes.spend()
                self._tell(Wish(key, value))  # type: ignore[arg-type]
        elif not known:
            token = self._pairing.redeem(code)
            response.set_cookie(COOKIE, token, max_age=_COOKIE_SECONDS, secure=True, httponly=True, samesite="Lax")
            self._tell(Paired())
        return response

    async def _sound(self, request: web.BaseRequest) -> None:
        number, first = (_whole_number(request, key) for key in ("stream", "first"))
        stream = self._stream
        if stream is None or number != stream.number:
            raise Refusal(409, "This page is open twice. To use this one, press the button below.")
        block = stream.decode(await _read(request, "application/octet-stream", stream.most_bytes))
        self._seconds.spend(len(block) / stream.rate)
        if stream is self._stream:
            for message in stream.take(block, first):
                self._tell(message)


def _whole_number(request: web.BaseRequest, key: str) -> int:
    text = request.query.get(key, "")
    if not re.fullmatch("[0-9]{1,13}", text) or int(text) >= LAST_FRAME:
        raise Refusal(400, f"{key} must be a whole number.")
    return int(text)


async def _read(request: web.BaseRequest, kind: str, most: int) -> bytes:
    # Another site's page cannot send either of our kinds without a permission that is never given.
    if request.content_type != kind:
        raise Refusal(415, f"The content must be {kind}.")
    if not request.content_length:
        raise Refusal(400, "The request is empty, or does not state its length.")
    if request.content_length > most:
        raise Refusal(413, f"A request may hold {most} bytes at most.")
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.content.readexactly(request.content_length)
    except (OSError, EOFError):
        raise Refusal(408, "The request did not arrive whole.") from None


async def _read_json(request: web.BaseRequest, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(await _read(request, "application/json", _MOST_JSON))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.") from None
