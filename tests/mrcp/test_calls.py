"""Whole calls, over sockets."""

import asyncio

import pytest

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.mrcp.message import VENDOR
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import LinkSettings
from clearline_channel.relay import udp_relay
from clearline_client import Sending, mrcp_call

SPEECH = read_audio(SAMPLE_PATH)
FAST = Sending(fast=True)
NEURAL = {VENDOR: "clearline.model=neural"}
MENU = """#ABNF 1.0; mode dtmf; tag-format <semantics/1.0>; root $menu;
$menu = 9 {out.team = "R&D <1>"; out.floor = 3;};"""


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


def test_speech_and_then_keys_in_one_call(with_server):
    async def test(url, service):
        async with mrcp_call(url, FAST) as call:
            assert (await call.request("SET-PARAMS", NEURAL)).status == 200
            spoken = await call.recognize(["boolean", "digits?length=8"], SPEECH)
            assert (spoken.status, spoken.value, spoken.text) == ("match", "41592608", SAMPLE_TEXT)
            assert (spoken.grammar, spoken.mode, spoken.channel.lost) == (1, "speech", 0)
            assert [event.name for event in call.events] == ["START-OF-INPUT", "RECOGNITION-COMPLETE"]
            assert call.events[0].headers["Input-Type"] == "speech"

            keyed = await call.recognize("digits", keys="1234#", headers={"DTMF-Term-Char": "#"})
            assert (keyed.value, keyed.mode, keyed.reason) == ("1234", "dtmf", "terminator")
            assert call.events[0].headers["Input-Type"] == "dtmf"

            assert (
                await call.recognize(
                    ["digits?length=2", MENU], keys="9", headers={"DTMF-Interdigit-Timeout": 300}
                )
            ).value == {"team": "R&D <1>", "floor": "3"}
            assert (await call.recognize("boolean", keys="2", headers={"DTMF-Term-Timeout": 0})).value == "no"
            assert b"<instance>false</instance>" in call.events[-1].body
            assert (await call.recognize("digits", headers={"No-Input-Timeout": 200})).status == "no-input"
        assert service.calls.used == service.ports.used == 0

    with_server(test)


def test_a_number_through_a_lossy_link_comes_back_with_its_loss_counted(with_server):
    async def test(url, service):
        link, reports = LinkSettings(loss=0.1, seed=1), []
        async with (
            mrcp_call(url, FAST) as call,
            udp_relay(link, "{}:{}".format(*call.audio_address), on_report=reports.append) as port,
        ):
            call.audio_address = ("127.0.0.1", port)
            final = await call.recognize("digits?length=8", SPEECH, headers=NEURAL)
        assert (final.status, final.value) == ("match", "41592608")
        assert 10 < final.channel.lost <= reports[0].lost

    with_server(test)


def test_a_full_server_refuses_and_a_vanished_caller_frees_its_place(with_server, monkeypatch):
    monkeypatch.setattr("clearline_server.protocols.mrcp.call._ORPHAN_SECONDS", 0)

    async def test(url, service):
        async with mrcp_call(url) as call:
            with pytest.raises(ClearlineError, match="503 the server is at its limit of 1 calls"):
                await mrcp_call(url).__aenter__()
            await call.request("RECOGNIZE", NEURAL, "digits")
            await call.hang_up(bye=False)
            await until(lambda: service.calls.used == service.ports.used == 0)

    with_server(test, max_calls=1)


def test_an_idle_call_gets_a_bye(with_server):
    async def test(url, service):
        async with mrcp_call(url) as call:
            await until(lambda: not call.dialog.is_up)
            assert service.calls.used == 0

    with_server(test, idle_seconds=0.2)


def test_only_listed_networks_may_call(with_server):
    async def test(url, service):
        with pytest.raises(ClearlineError, match=r"403 .*--sip-allow"):
            await mrcp_call(url).__aenter__()
        reader, writer = await asyncio.open_connection("127.0.0.1", service.settings.sip_port)
        assert await reader.read() == b""
        writer.close()

    with_server(test, sip_allow=["127.0.0.2"])
