import socket

import pytest

from clearline.errors import ClearlineError
from clearline.options import validated
from clearline_server.run import serve
from clearline_server.settings import Settings


def test_the_default_is_loopback():
    assert Settings().url == "http://127.0.0.1:8000"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_listening_beyond_loopback_takes_a_key_or_a_flag(host):
    with pytest.raises(ClearlineError, match="--allow-unauthenticated"):
        validated(Settings, {"host": host})
    assert (
        Settings(host=host, api_key=["k"]).host
        == Settings(host=host, allow_unauthenticated=True).host
        == host
    )


def test_keys_are_never_shown():
    assert "secret" not in repr(Settings(api_key=["secret"]))
    with pytest.raises(ClearlineError) as error:
        validated(Settings, {"api_key": ["secret key"]})
    assert "secret" not in error.value.message


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"api_key": [""]}, "blank"),
        ({"port": "http"}, "port"),
        ({"load": ["model.safetensors"]}, "NAME=PATH"),
        ({"load": ["mine=missing.safetensors"]}, "missing.safetensors"),
        ({"allow_origin": ["*"]}, "not an origin"),
        ({"tls_key": "key.pem"}, "--tls-cert"),
        ({"tls_cert": "missing.pem"}, "No such file"),
        ({"tls_cert": __file__}, "PEM"),
        ({}, "in use"),
    ],
)
def test_an_operators_mistake_is_one_line(values, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ClearlineError, match=cause) as error:
        serve(validated(Settings, {"port": taken.getsockname()[1]} | values))
    assert "\n" not in error.value.message
