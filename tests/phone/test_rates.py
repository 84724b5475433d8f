"""The limits on rate, with the site's clock standing still."""

import asyncio
from collections import Counter
from functools import partial

from aiohttp import test_utils

from hearaid.live.phone import site
from hearaid.live.phone.admission import Allowance, Pairing
from hearaid.live.phone.messages import Packet


def test_floods_are_cut_off_and_a_strangers_costs_the_phone_nothing(monkeypatch, hiss):
    monkeypatch.setattr(site, "Allowance", partial(Allowance, now=lambda: 0))
    pairing, told = Pairing(300), []
    paired = {"Cookie": f"{site.COOKIE}={pairing.redeem(pairing.code)}"}
    answers = site.Site(pairing, told.append)

    async def answer(request):
        return await answers.answer(request, lambda: None)

    async def flood():
        server = test_utils.RawTestServer(answer, host="127.0.0.1")
        async with test_utils.TestClient(server) as client:

            async def post(times, name, **options):
                responses = [await client.post(f"/{pairing.code}/{name}", **options) for _ in range(times)]
                return Counter(response.status for response in responses)

            assert await post(40, "pair", json={}) == {403: 30, 429: 10}
            assert await post(12, "start", json={"rate": 8000, "channels": 2}, headers=paired) == {200: 10, 429: 2}
            sound = hiss[:4000].tobytes()
            assert await post(14, "sound?stream=10&first=0", data=sound, headers=paired) == {204: 12, 429: 2}
            assert await post(42, "controls", json={"strength": 1}, headers=paired) == {200: 40, 429: 2}
            assert await post(240, "controls", json={}, headers=paired) == {200: 232, 429: 8}

    asyncio.run(flood())
    assert sum(isinstance(message, Packet) for message in told) == 12
