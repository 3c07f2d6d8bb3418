from heldout.server.exchange import environ_of


def environ(*headers, path="/"):
    scope = {"method": "GET", "path": path, "query_string": b"", "headers": headers}
    return environ_of(scope | dict.fromkeys(["server", "client"], ("127.0.0.1", 80)))


def test_a_client_cannot_speak_for_the_proxy_by_spelling_its_header_with_underscores():
    proxy, forged = (b"x-forwarded-for", b"192.0.2.1"), (b"x_forwarded_for", b"192.0.2.66")

    assert environ(proxy, forged)["HTTP_X_FORWARDED_FOR"] == "192.0.2.1"
    assert "HTTP_X_FORWARDED_FOR" not in environ(forged)


def test_repeated_headers_are_joined_as_their_kind_wants():
    headers = [(name, value) for name in (b"cookie", b"accept") for value in (b"a", b"b")]

    assert (environ(*headers)["HTTP_COOKIE"], environ(*headers)["HTTP_ACCEPT"]) == ("a; b", "a, b")


def test_a_path_reaches_django_as_wsgi_spells_it():
    assert environ(path="/北京")["PATH_INFO"].encode("latin-1").decode() == "/北京"
