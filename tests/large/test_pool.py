from clearline_large.pool import environment


def test_an_endless_hub_timeout_becomes_one_that_a_socket_can_wait(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "300")
    given = environment(again=False)
    assert 1000 * int(given["HF_HUB_ETAG_TIMEOUT"]) < 2**31 and given["HF_HUB_DOWNLOAD_TIMEOUT"] == "300"
