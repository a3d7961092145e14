import pytest

from clearline.sample import SAMPLE_TEXT
from tests.server.support import AUTHORIZED, END, KEY, WAV, converse, heard, http, refusal, rtp, upload

SOCKETS = ["/v1/stream", "/vosk", "/v1/compare"]


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {KEY}"}]
)
def test_every_route_needs_a_key_but_health_and_the_pages(strict, headers):
    paths = [
        *http.get(f"{strict.http}/openapi.json", headers=AUTHORIZED).json()["paths"],
        "/docs",
        "/openapi.json",
    ]
    paths += ["/", "/static/page.js", "/static/samples/digits"]
    allowed = {path for path in paths if http.get(strict.http + path, headers=headers).status_code != 401}
    assert allowed == {"/healthz", "/readyz", "/", "/docs", "/static/page.js", "/static/samples/digits"}
    assert upload(strict, WAV, headers=headers).json()["error"]["code"] == "unauthorized"
    assert [refusal(strict, path, headers).status_code for path in SOCKETS] == [401] * 3


def test_any_of_the_keys_will_do_and_only_a_websocket_takes_one_in_the_query(strict):
    assert upload(strict, WAV, headers={"Authorization": "bearer other-key"}).status_code == 200
    assert heard(converse(strict, [*rtp(), END], f"/v1/stream?api_key={KEY}")) == SAMPLE_TEXT
    assert refusal(strict, f"/v1/stream?api_key={KEY[:-1]}%C3%A9").status_code == 401
    assert upload(strict, WAV, query={"api_key": KEY}).status_code == 401


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "null", "http://127.0.0.1:1", "http://["])
def test_pages_from_other_origins_are_refused(server, origin):
    assert upload(server, WAV, headers={"Origin": origin}).status_code == 403
    assert [refusal(server, path, origin=origin).status_code for path in SOCKETS] == [403] * 3


def test_a_name_pointed_at_loopback_is_not_our_origin(server):
    name = f"elsewhere.example:{server.port}"
    assert upload(server, WAV, headers={"Origin": f"http://{name}", "Host": name}).status_code == 403
    assert upload(server, WAV, headers={"Origin": server.http}).status_code == 200


def test_an_allowed_origin_passes_the_preflight(strict):
    origin = {"Origin": "https://friend.example"}
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert http.options(f"{strict.http}/v1/recognize", headers=origin | asked).status_code == 200
    response = upload(strict, WAV, headers=origin | AUTHORIZED)
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, origin["Origin"])


def test_a_client_chooses_among_loaded_models_and_names_no_file(strict, model_path):
    assert upload(strict, WAV, query={"model": "mine"}, headers=AUTHORIZED).status_code == 200
    error = upload(strict, WAV, query={"model": str(model_path)}, headers=AUTHORIZED).json()["error"]
    assert error["message"].endswith("the models are english, neural, classic, mine")
    for path in SOCKETS[:2]:
        (error,) = converse(strict, [], f"{path}?model={model_path}", AUTHORIZED)
        assert "unknown model" in error["message"]


@pytest.mark.parametrize("setting", ["trace", "noise_file", "background"])
def test_the_pages_link_settings_name_no_file(server, setting, tmp_path):
    (error,) = converse(server, [], f"/v1/compare?{setting}={tmp_path}")
    assert f"unknown option {setting!r}" in error["message"]


def test_static_files_stay_in_their_folder(server):
    for path in ("/static/%2e%2e/app.py", "/static/..%2fapp.py", "/static/%00"):
        response = http.get(server.http + path)
        assert response.status_code == 404
