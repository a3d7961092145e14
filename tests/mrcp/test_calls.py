"""Whole calls, over sockets."""

import asyncio
import gc
import shutil
import socket
import weakref
from pathlib import Path

import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.mrcp.message import CHANNEL, VENDOR
from clearline.mrcp.outcome import RECOGNITION_COMPLETE, Cited, final_of
from clearline.recognizer import Recognizer
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import LinkSettings
from clearline_channel.relay import udp_relay
from clearline_client import Sending, mrcp_call
from clearline_client.packetizer import Packetizer
from clearline_server.process import free_port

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
            assert (call.events[0].headers["Input-Type"], keyed.text) == ("dtmf", "1 2 3 4")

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


@pytest.mark.parametrize("cut", ["Recognition-Timeout", "STOP"])
def test_the_rest_of_a_cut_number_does_not_answer_the_next_question(with_server, cut):
    first, rest = SPEECH[:17600], SPEECH[17600:]

    async def test(url, service):
        async with mrcp_call(url, FAST) as call:
            await call.request("SET-PARAMS", NEURAL | {"Speech-Incomplete-Timeout": 5000})
            if cut == "STOP":
                await call.request("RECOGNIZE", body="digits")
                await call.send(Packetizer(FAST).push(first))
                assert (await call.receive()).name == "START-OF-INPUT"
                await call.request("STOP")
            else:
                assert (await call.recognize("digits", first, headers={cut: 1000})).reason == "max-speech"
            return [(await call.recognize("digits", rest)).status for _ in range(2)]

    assert with_server(test) == ["no-match", "match"]


@pytest.mark.parametrize(
    ("gain", "pause", "status"),
    [(1, 0, "no-match"), (1, 0.5, "no-match"), (1, 2.2, "match"), (0.1, 0, "match")],
    ids=["straight on", "after a breath", "long before", "the prompt's echo"],
)
def test_an_answer_that_began_before_the_request_is_not_accepted_in_part(with_server, gain, pause, status):
    early, rest = np.pad(gain * SPEECH[:17600], (0, int(pause * 8000))), SPEECH[17600:]

    async def test(url, service):
        async with mrcp_call(url, FAST) as call:
            await call.request("SET-PARAMS", NEURAL)
            await call.send(call._packetizer.push(early))
            return [(await call.recognize("digits", rest)).status for _ in range(2)]

    assert with_server(test) == [status, "match"]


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


def test_an_ended_recognition_is_freed_without_the_collector(with_server, monkeypatch):
    alive, build = weakref.WeakSet(), Recognizer.__init__
    monkeypatch.setattr(Recognizer, "__init__", lambda self, *a: alive.add(self) or build(self, *a))

    async def test(url, service):
        async with mrcp_call(url, FAST) as call:
            await call.request("RECOGNIZE", NEURAL, "digits")
            await call.send(Packetizer(FAST).push(SPEECH[:16000]))
            assert (await call.receive()).name == "START-OF-INPUT" and alive
        async with asyncio.timeout(30):
            await until(lambda: not alive)

    gc.disable()
    try:
        with_server(test)
    finally:
        gc.enable()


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


def test_held_timers_start_when_asked(with_server):
    async def test(url, service):
        async with mrcp_call(url, FAST) as call:
            held = NEURAL | {"Start-Input-Timers": "false", "No-Input-Timeout": 200}
            await call.request("RECOGNIZE", held, "digits")
            await call.send(Packetizer(FAST).push(SPEECH[:16000] * 0))
            await call.request("START-INPUT-TIMERS")
            final = final_of(await call.receive(), [])
        assert final.status == "no-input" and final.time > 2

    with_server(test)


def test_calls_share_a_connection_that_outlives_each_and_an_oversized_request(with_server):
    async def test(url, service):
        async with mrcp_call(url) as owner:
            async with mrcp_call(url) as guest:
                theirs = {CHANNEL: guest.channel}
                await owner.request("SET-PARAMS", theirs | {"No-Input-Timeout": 7})
                assert (await owner.request("GET-PARAMS", theirs)).headers["No-Input-Timeout"] == "7"
            assert (await owner.request("GET-PARAMS", theirs)).status == 405
            assert (await owner.request("RECOGNIZE", body="x" * 70_000)).status == 504
            assert (await owner.request("GET-PARAMS")).headers["No-Input-Timeout"] == "10000"

    with_server(test, max_message_kb=64)


def test_audio_from_an_ended_call_is_not_heard_by_the_next_on_its_port(with_server):
    keypad, hurried = Packetizer(FAST), NEURAL | {"DTMF-Interdigit-Timeout": 500}

    async def test(url, service):
        with socket.socket(type=socket.SOCK_DGRAM) as stray:
            for keys in ("", "12"):
                async with mrcp_call(url, FAST) as call:
                    await call.request("RECOGNIZE", hurried, "digits")
                    for data, _ in keypad.press("9"):
                        stray.sendto(data, call.audio_address)
                    await call.send(Packetizer(FAST).press(keys))
                    while (event := await call.receive()).name != RECOGNITION_COMPLETE:
                        pass
                    assert final_of(event, [Cited("", "digits")]).value == (keys or "9")

    with_server(test, max_udp_ports=1, first_udp_port=free_port())


def test_grammars_are_fetched_only_from_listed_origins_and_never_by_redirect(with_server):
    asked = []

    async def respond(reader, writer):
        asked.append(path := (await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        status = "200 OK" if path == "/menu" else "302 Found\r\nLocation: /menu"
        writer.write(f"HTTP/1.0 {status}\r\n\r\n{MENU}".encode())
        writer.close()

    async def test(url, service):
        async with await asyncio.start_server(respond, "127.0.0.1", 0) as web, mrcp_call(url, FAST) as call:
            await call.request("SET-PARAMS", NEURAL)
            origin = f"http://127.0.0.1:{web.sockets[0].getsockname()[1]}"
            with pytest.raises(ClearlineError, match=r"009 .*--grammar-origin"):
                await call.recognize(f"{origin}/menu")
            service.settings.grammar_origin.append(origin)
            with pytest.raises(ClearlineError, match=r"009 .*302"):
                await call.recognize(f"{origin}/moved")
            assert (await call.recognize(f"{origin}/menu", keys="9")).value["floor"] == "3"
        assert asked == ["/moved", "/menu"]

    with_server(test)


def test_speech_in_another_language_is_refused(with_server):
    async def test(url, service):
        async with mrcp_call(url) as call:
            with pytest.raises(ClearlineError, match="010 language-unsupported"):
                await call.recognize("digits", headers={"Speech-Language": "fr-FR"})

    with_server(test)


@pytest.mark.skipif(not shutil.which("sipp"), reason="needs sipp (Debian's sip-tester)")
@pytest.mark.parametrize("transport", ["u1", "t1"])
def test_sipp_calls_holds_and_hangs_up(with_server, transport, tmp_path):
    async def test(url, service):
        scenario = Path(__file__).with_name("sipp.xml")
        flags = f"-t {transport} -i 127.0.0.1 -bind_local -ci 127.0.0.1 -p {free_port()} -m 5 -r 50 -nostdin"
        command = ["sipp", url.removeprefix("sip:"), "-sf", scenario, *flags.split()]
        sipp = await asyncio.create_subprocess_exec(*command, cwd=tmp_path, stdout=asyncio.subprocess.PIPE)
        output, _ = await sipp.communicate()
        assert (sipp.returncode, service.calls.used) == (0, 0), output.decode()

    with_server(test)
